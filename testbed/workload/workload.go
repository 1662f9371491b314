// Package workload writes the logs that benchmarks read, and checks what arrives.
package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Zone is the zone whose days the logs are filed by.
var Zone = time.FixedZone("UTC+8", 8*3600)

var midnight = time.Date(2024, 3, 6, 0, 0, 0, 0, Zone)

// Shape describes a log. With only Lines set it is the main job's: a shop's nested
// JSON of about 570 bytes, 1% cut short, with "ts" last and crossing one midnight.
type Shape struct {
	Lines    int
	Files    int           // default 1
	Bytes    int           // a plain record of about this size instead of the shop's
	Chinese  bool          // fills those records with text outside ASCII
	Time     string        // "first", "nested" (at meta.ts), or "text" for a line that is not JSON
	Invalid  float64       // share of lines cut short; default 0.01
	Shuffled time.Duration // times at random over this span, instead of rising
}

// Digest sums up a set of lines, whatever their order.
type Digest struct {
	Lines, Bytes int64
	Hash         uint64
}

// Add takes in one line, without its newline.
func (d *Digest) Add(line []byte) {
	d.Lines, d.Bytes, d.Hash = d.Lines+1, d.Bytes+int64(len(line))+1, d.Hash+xxhash.Sum64(line)
}

// Days is the digest of each day's lines, by a name such as 2024-03-05.
type Days map[string]Digest

// Total is the digest of all the days together.
func (days Days) Total() (total Digest) {
	for _, d := range days {
		total = Digest{total.Lines + d.Lines, total.Bytes + d.Bytes, total.Hash + d.Hash}
	}
	return total
}

// Add takes in one line of a day.
func (days Days) Add(day string, line []byte) {
	d := days[day]
	d.Add(line)
	days[day] = d
}

// Write makes the files app.N.log in dir, the same every time, and returns the digests of their valid lines.
func (s Shape) Write(dir string) (Days, error) {
	days, random, files := Days{}, rand.New(rand.NewPCG(1, 2)), max(s.Files, 1)
	var line []byte
	for file := range files {
		f, err := os.Create(filepath.Join(dir, fmt.Sprintf("app.%d.log", file)))
		if err != nil {
			return nil, err
		}
		out := bufio.NewWriterSize(f, 1<<20)
		for i := file; i < s.Lines; i += files {
			at := midnight.Add(time.Duration(i-s.Lines/2) * (2 * time.Hour / time.Duration(s.Lines)))
			at = at.Add(-time.Duration(random.IntN(2000)) * time.Millisecond)
			if s.Shuffled > 0 {
				at = midnight.Add(time.Duration(random.Int64N(int64(s.Shuffled))))
			}
			line = s.AppendLine(line[:0], random, i, at)
			if s.Time != "text" && random.Float64() < cmp.Or(s.Invalid, 0.01) {
				line = line[:1+random.IntN(len(line)-2)]
			} else {
				days.Add(at.Format(time.DateOnly), line)
			}
			_, _ = out.Write(append(line, '\n')) // Flush reports it
		}
		if err := errors.Join(out.Flush(), f.Sync(), f.Close()); err != nil {
			return nil, err
		}
	}
	return days, nil
}

var (
	pages    = []string{"home", "search", "good_list", "good_detail", "cart", "trade", "payment", "mine"}
	phones   = []string{"Xiaomi 14", "iPhone 15 Pro", "HUAWEI Mate 60", "OPPO Find X7", "vivo X100"}
	searches = []string{"保温杯 大容量", "无线耳机", "running shoes", "儿童绘本 3-6岁", `27\" monitor`, "口红"}
	words    = strings.Fields("order cart item price stock retry timeout user session payment coupon shipped warehouse queue cache 200 404 ms")
	hanzi    = strings.Fields("订单 购物车 商品 价格 库存 重试 超时 用户 会话 支付 优惠券 已发货 仓库 队列 缓存 成功 失败")
)

// AppendLine appends one valid line with the given number and time.
func (s Shape) AppendLine(out []byte, random *rand.Rand, id int, at time.Time) []byte {
	ms := at.UnixMilli()
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	fill := func(from []string) {
		for len(out) < cmp.Or(s.Bytes, 570)-24 {
			out = append(append(out, pick(from)...), ' ')
		}
	}
	switch s.Time {
	case "text":
		out = fmt.Appendf(out, "10.0.%d.%d - - [%s] %d ", random.IntN(256), random.IntN(256), at.Format("02/Jan/2006:15:04:05 -0700"), id)
		fill(words)
		return out
	case "first":
		out = fmt.Appendf(out, `{"ts":%d,"id":%d`, ms, id)
	case "nested":
		out = fmt.Appendf(out, `{"id":%d,"meta":{"host":"web-%d","ts":%d}`, id, random.IntN(40), ms)
	default:
		out = strconv.AppendInt(append(out, `{"id":`...), int64(id), 10)
	}
	if s.Bytes > 0 {
		out = append(out, `,"text":"`...)
		fill(map[bool][]string{false: words, true: hanzi}[s.Chinese])
		out = append(out, '"')
	} else {
		out = fmt.Appendf(out, `,"common":{"ar":"%d","ch":"%s","is_new":%t,"md":"%s","mid":"mid_%d","os":"Android 13.0","sid":"%016x","uid":"%d","vc":"v2.1.134"}`,
			110000+random.IntN(34)*10000, pick([]string{"web", "appstore", "xiaomi", "oppo"}), random.IntN(9) == 0, pick(phones), random.IntN(1e6), random.Uint64(), random.IntN(1e6))
		out = fmt.Appendf(out, `,"page":{"during_time":%d,"item":"%s","last_page_id":"%s","page_id":"%s","status":%d},"displays":[`,
			random.IntN(20000), pick(searches), pick(pages), pick(pages), 10+random.IntN(5))
		for i := range 1 + random.IntN(4) {
			out = fmt.Appendf(out, `{"item":"%d","item_type":"sku_id","order":%d,"pos_id":%d,"price":%d.%02d},`, random.IntN(5000), i+1, random.IntN(9), random.IntN(900), random.IntN(100))
		}
		out = fmt.Appendf(out[:len(out)-1], `],"actions":[{"action_id":"cart_add","item":"%d","ts":%d}]`, random.IntN(5000), ms+86_400_000)
	}
	if s.Time == "" {
		out = strconv.AppendInt(append(out, `,"ts":`...), ms, 10)
	}
	return append(out, '}')
}

// EachLine calls use for each line of the visible files under dir, unpacking .gz and .parquet, with the file's path below dir.
func EachLine(dir string, use func(file string, line []byte)) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path != dir && entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "_millrace"):
			return fs.SkipDir
		case entry.IsDir() || entry.Name()[0] == '.' || entry.Name()[0] == '_':
			return nil
		}
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		in, err := Unpack(path, f)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		lines, count, name := bufio.NewScanner(in), 0, path[len(dir)+1:]
		lines.Buffer(make([]byte, 64<<10), 256<<20)
		lines.Split(func(data []byte, atEnd bool) (int, []byte, error) {
			if i := bytes.IndexByte(data, '\n'); i >= 0 {
				return i + 1, data[:i], nil
			} else if atEnd && len(data) > 0 {
				return 0, nil, io.ErrUnexpectedEOF
			}
			return 0, nil, nil
		})
		for ; lines.Scan(); count++ {
			use(name, lines.Bytes())
		}
		if lines.Err() != nil || count == 0 {
			return fmt.Errorf("%s is empty or not whole: %w", path, cmp.Or(lines.Err(), io.EOF))
		}
		return nil
	})
}

// Read returns the digests of an output folder, whose entries begin with their day.
func Read(dir string) (Days, error) {
	days := Days{}
	return days, EachLine(dir, func(file string, line []byte) { days.Add(file[:min(len(file), len(time.DateOnly))], line) })
}
