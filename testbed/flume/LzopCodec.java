package com.hadoop.compression.lzo;

/** Aircompressor's codec, under the name that Hadoop's LZO add-on gives its own. */
public class LzopCodec extends io.airlift.compress.lzo.LzopCodec {}
