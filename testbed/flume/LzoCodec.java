package com.hadoop.compression.lzo;

/** Aircompressor's codec, under the name that Hadoop's LZO add-on gives its own. */
public class LzoCodec extends io.airlift.compress.lzo.LzoCodec {}
