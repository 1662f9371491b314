# The deb and rpm packages. deploy/build sets the variables.
name: millrace
version: ${VERSION}
arch: ${ARCH}
section: admin
maintainer: millrace
description: |-
  Collects logs into HDFS by event time, exactly once
  A log agent that reads Apache Flume's configuration files.

scripts:
  preinstall: preinstall.sh
  postinstall: postinstall.sh
  preremove: preremove.sh
  postremove: postremove.sh

# For useradd.
deb:
  predepends: [passwd]
overrides:
  rpm:
    depends: [/usr/sbin/useradd]

# No package owns /var/lib/millrace, so no removal touches the state.
contents:
  - {src: "${TREE}/bin/millrace", dst: /usr/bin/millrace, expand: true}
  - {src: "${TREE}/lib/systemd/system/", dst: /usr/lib/systemd/system/, expand: true}
  - {src: "${TREE}/share/man/man1/", dst: /usr/share/man/man1/, expand: true}
  - {src: "${TREE}/share/doc/millrace", dst: /usr/share/doc/millrace, type: tree, expand: true}
  - {src: "${TREE}/share/millrace", dst: /usr/share/millrace, type: tree, expand: true}
  - {src: "${TREE}/share/bash-completion/completions/", dst: /usr/share/bash-completion/completions/, expand: true}
  - {src: "${TREE}/share/fish/vendor_completions.d/", dst: /usr/share/fish/vendor_completions.d/, expand: true}
  - {src: "${TREE}/share/zsh/site-functions/_millrace", dst: /usr/share/zsh/vendor-completions/_millrace, expand: true, packager: deb}
  - {src: "${TREE}/share/zsh/site-functions/_millrace", dst: /usr/share/zsh/site-functions/_millrace, expand: true, packager: rpm}
  # Closed to other users, because configurations and keytabs hold secrets.
  - {dst: /etc/millrace, type: dir, file_info: {mode: 0750, group: millrace}}
  - {src: "${TREE}/share/millrace/millrace.conf", dst: /etc/millrace/millrace.conf, type: config|noreplace, expand: true}
  - {src: "${TREE}/share/millrace/millrace.env", dst: /etc/millrace/millrace.env, type: config|noreplace, expand: true}
