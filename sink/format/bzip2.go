package format

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
)

// Hadoop 2's shell reads only the first stream of a .bz2 file, and a stream cannot
// be cut at a checkpoint, because its blocks do not end on whole bytes. So each
// piece is staged as a stream of one block, after its length, and publishing
// splices the blocks into one stream. Nothing is compressed twice.
const (
	bzip2Join = "bzip2-join"

	// A block holds 900,000 bytes, after a first pass that can add a quarter.
	bzip2PieceSize = 700_000

	bzip2Start = "BZh9"
	bzip2End   = 0x177245385090 // 48 bits, followed by 32 of checksum and up to 7 of padding
	// Where a stream has its first block's checksum, after 6 bytes that mark the block.
	bzip2BlockChecksum = len(bzip2Start) + 6
)

var errBadPiece = errors.New("a staged piece of bzip2 is damaged")

func init() { RegisterConversion(bzip2Join, joinBzip2) }

func appendBzip2Pieces(out, plain []byte) []byte {
	for piece := range slices.Chunk(plain, bzip2PieceSize) {
		out = appendSized(out, piece, appendBzip2)
	}
	return out
}

func joinBzip2(ctx context.Context, out io.Writer, staged io.Reader, _ string) error {
	joined, combined := bitWriter{whole: []byte(bzip2Start)}, uint32(0)
	var stream bytes.Buffer
	for ctx.Err() == nil {
		var size uint32
		if err := binary.Read(staged, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			joined.write(bzip2End, 48)
			joined.write(uint64(combined), 32)
			joined.write(0, (8-joined.count)%8)
			return joined.flush(out)
		} else if err != nil {
			return err
		}
		stream.Reset()
		if _, err := io.CopyN(&stream, staged, int64(size)); err != nil {
			return err
		}
		checksum, err := joined.copyBlock(stream.Bytes())
		if err = errors.Join(err, joined.flush(out)); err != nil {
			return err
		}
		combined = bits.RotateLeft32(combined, 1) ^ checksum
	}
	return ctx.Err()
}

// copyBlock writes the block of a stream that has one, and returns its checksum.
func (w *bitWriter) copyBlock(stream []byte) (checksum uint32, err error) {
	const ending = 11 // the last bytes, which hold the end of the block, 80 bits and the padding
	if len(stream) < bzip2BlockChecksum+4+ending || !bytes.HasPrefix(stream, []byte(bzip2Start)) {
		return 0, errBadPiece
	}
	checksum = binary.BigEndian.Uint32(stream[bzip2BlockChecksum:])
	body, tail := stream[len(bzip2Start):len(stream)-ending], stream[len(stream)-ending:]
	for padding := range 8 {
		mark := binary.BigEndian.Uint64(tail) >> (8 + padding) & (1<<48 - 1)
		if mark == bzip2End && uint32(binary.BigEndian.Uint64(tail[3:])>>padding) == checksum {
			for _, c := range body {
				w.write(uint64(c), 8)
			}
			w.write(uint64(tail[0]>>padding), 8-padding)
			return checksum, nil
		}
	}
	return 0, errBadPiece
}

// bitWriter packs bits, the highest first.
type bitWriter struct {
	whole []byte
	spare uint64 // its lowest count bits are not yet in whole
	count int
}

func (w *bitWriter) write(value uint64, width int) {
	w.spare, w.count = w.spare<<width|value, w.count+width
	for ; w.count >= 8; w.count -= 8 {
		w.whole = append(w.whole, byte(w.spare>>(w.count-8)))
	}
}

func (w *bitWriter) flush(out io.Writer) error {
	_, err := out.Write(w.whole)
	w.whole = w.whole[:0]
	return err
}
