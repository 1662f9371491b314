# shellcheck shell=bash disable=SC2154
# SeaweedFS behind its S3 gateway, and rclone as an independent client, both from conda-forge.

s3_packages=(seaweedfs=4.18 rclone)
s3_tools=$TESTBED_CACHE/s3-$(echo "${s3_packages[*]}" | cksum | cut -d' ' -f1)
access_key=testbed secret_key=testbed-secret-key bucket=testbed

install() {
  [[ ! -f $s3_tools/installed ]] || return 0
  command -v micromamba >/dev/null || die "the s3 service needs micromamba on the PATH"
  echo "testbed: installing SeaweedFS into $s3_tools"
  rm -rf "$s3_tools"
  micromamba create --quiet --yes --prefix "$s3_tools" --override-channels --channel conda-forge "${s3_packages[@]}"
  touch "$s3_tools/installed"
}

configure() {
  local master filer port weed=(env AWS_EC2_METADATA_DISABLED=true "$s3_tools/bin/weed" -logtostderr)
  local master_grpc volume_grpc filer_grpc
  master=$(free_port) filer=$(free_port) port=$(free_port)
  master_grpc=$(free_port) volume_grpc=$(free_port) filer_grpc=$(free_port)
  printf '/tmp/seaweedfs-%s.sock\n' "master-grpc-$master_grpc" "volume-grpc-$volume_grpc" "filer-grpc-$filer_grpc" >"$dir/litter"
  mkdir "$dir/data"
  printf '{"identities":[{"name":"testbed","credentials":[{"accessKey":"%s","secretKey":"%s"}],"actions":["Admin","Read","Write","List"]}]}' \
    "$access_key" "$secret_key" >"$dir/identities.json"
  daemon storage "$filer" "${weed[@]}" server -dir="$dir/data" -ip=127.0.0.1 -ip.bind=127.0.0.1 \
    -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 -master.port="$master" -master.port.grpc="$master_grpc" \
    -volume.max=32 -volume.preStopSeconds=0 -volume.port="$(free_port)" -volume.port.grpc="$volume_grpc" \
    -filer -filer.localSocket=filer.sock -filer.port="$filer" -filer.port.grpc="$filer_grpc"
  daemon gateway "$port" "${weed[@]}" s3 -config="$dir/identities.json" -filer="127.0.0.1:$filer.$filer_grpc" \
    -ip.bind=127.0.0.1 -localSocket=s3.sock -port="$port" -port.grpc="$(free_port)" -port.iceberg=0
  publish TESTBED_S3 "http://127.0.0.1:$port"
  publish TESTBED_S3_BUCKET "$bucket"
  publish TESTBED_S3_ACCESS_KEY "$access_key"
  publish TESTBED_S3_SECRET_KEY "$secret_key"
}

# Large enough to need a volume, which the master is slow to grant after a start.
writable() { head -c 1M /dev/zero | action_rclone rcat "s3:$bucket/ready" 2>/dev/null; }

settle() { await "a bucket that takes an object" writable; }

# rclone knows the service as the remote "s3:". It gets no other settings from the environment.
action_rclone() {
  env -i HOME="$dir" AWS_EC2_METADATA_DISABLED=true RCLONE_CONFIG=/dev/null RCLONE_CONFIG_S3_TYPE=s3 RCLONE_CONFIG_S3_PROVIDER=SeaweedFS \
    RCLONE_CONFIG_S3_ENDPOINT="http://127.0.0.1:$(<"$dir/gateway/port")" \
    RCLONE_CONFIG_S3_ACCESS_KEY_ID="$access_key" RCLONE_CONFIG_S3_SECRET_ACCESS_KEY="$secret_key" \
    "$s3_tools/bin/rclone" --quiet --retries=1 "$@"
}
