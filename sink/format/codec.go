package format

import (
	"errors"
	"slices"
	"strings"

	"millrace/internal/lzo1x"
)

// Codec is one of Hadoop's compression codecs.
type Codec struct {
	Name, Class, Extension string

	// whole makes one complete stream. A codec without it can only compress a file.
	whole compressor
	// A file is header, pieces and finish. Without piece, the pieces are whole streams.
	header []byte
	piece  compressor
	finish Finish
}

// compressor appends the compressed form of plain to out. It is safe for concurrent use.
type compressor func(out, plain []byte) []byte

const (
	hadoopCodecs = "org.apache.hadoop.io.compress."
	lzoCodecs    = "com.hadoop.compression.lzo."
)

// Codecs lists every codec.
var Codecs = []*Codec{
	{Name: "gzip", Class: hadoopCodecs + "GzipCodec", Extension: ".gz", whole: appendGzip},
	{Name: "deflate", Class: hadoopCodecs + "DeflateCodec", Extension: ".deflate", whole: appendZlib},
	{Name: "default", Class: hadoopCodecs + "DefaultCodec", Extension: ".deflate", whole: appendZlib},
	{Name: "bzip2", Class: hadoopCodecs + "BZip2Codec", Extension: ".bz2", whole: appendBzip2, piece: appendBzip2Pieces, finish: Finish{Conversion: bzip2Join}},
	{Name: "snappy", Class: hadoopCodecs + "SnappyCodec", Extension: ".snappy", whole: inBlocks(appendSnappy, blockSize)},
	{Name: "lz4", Class: hadoopCodecs + "Lz4Codec", Extension: ".lz4", whole: inBlocks(appendLZ4, blockSize)},
	{Name: "zstd", Class: hadoopCodecs + "ZStandardCodec", Extension: ".zst", whole: appendZstd},
	{Name: "lzo", Class: lzoCodecs + "LzoCodec", Extension: ".lzo_deflate", whole: inBlocks(lzo1x.Append, lzoBlockSize)},
	{Name: "lzop", Class: lzoCodecs + "LzopCodec", Extension: ".lzo", header: lzopHeader(), piece: appendLzopBlocks, finish: Finish{Trailer: lzopEnd}},
}

// CodecNames returns the codecs' names, with commas between.
func CodecNames() string {
	var names []string
	for _, c := range Codecs {
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}

// FindCodec takes a codec's name or class, in any case, and with or without its package and "Codec".
func FindCodec(name string) (*Codec, error) {
	short := func(class string) string {
		return strings.TrimSuffix(strings.ToLower(class[strings.LastIndexByte(class, '.')+1:]), "codec")
	}
	i := slices.IndexFunc(Codecs, func(c *Codec) bool { return short(name) == c.Name || short(name) == short(c.Class) })
	if i < 0 {
		return nil, errors.New("expected one of " + CodecNames())
	}
	return Codecs[i], nil
}

// Compressed is plain, which must need no Finish, with all its bytes passed through a codec.
func Compressed(plain Format, c *Codec) Format {
	piece := c.piece
	if piece == nil {
		piece = c.whole
	}
	compress := func(out, data []byte) []byte {
		if len(data) == 0 { // to some readers an empty piece is the end of the file
			return out
		}
		return piece(out, data)
	}
	f := plain
	f.Name, f.Extension, f.Finish = plain.Name+"+"+c.Name, c.Extension, c.finish
	f.Begin = func(kind string) ([]byte, Frame) {
		header, inner := plain.Start(kind)
		return compress(slices.Clone(c.header), header), func(out, run []byte, events int) []byte {
			if inner == nil {
				return compress(out, run)
			}
			framed := borrow()
			defer scratches.Put(framed)
			*framed = inner(*framed, run, events)
			return compress(out, *framed)
		}
	}
	return f
}
