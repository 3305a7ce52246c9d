package org.apache.hadoop.io.compress;

/** A Java zstd codec under the stock name. It hides Hadoop's own, which works only with a native library. */
public class ZStandardCodec extends io.airlift.compress.zstd.ZstdCodec {}
