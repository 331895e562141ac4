package harness

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// MaxLine bounds one line of a harness's output or transcript. It has room for
// the echo of the largest HTTP request, images included.
const MaxLine = 64 << 20

// Lines calls each for every whole line of r, without its newline, and gives
// the number of bytes in them. The slice is only valid during the call. A line
// over MaxLine is an error, since what follows it could not be understood.
func Lines(r io.Reader, each func(line []byte)) (int64, error) {
	var read int64
	searched := 0
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 64<<10), MaxLine)
	// A pipe gives a long line in small pieces, so the search goes on where it left off.
	scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
		i := bytes.IndexByte(data[searched:], '\n')
		if i < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end := searched + i
		searched = 0
		return end + 1, data[:end], nil
	})
	for scanner.Scan() {
		read += int64(len(scanner.Bytes())) + 1
		if len(scanner.Bytes()) > 0 {
			each(scanner.Bytes())
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return read, fmt.Errorf("the harness wrote a line of more than %d MiB", MaxLine>>20)
	}
	return read, scanner.Err()
}

// FileLines is Lines on a file from offset on, and gives the offset after the
// last whole line. A missing file is an empty one, and one that has shrunk is read from its start.
func FileLines(path string, offset int64, each func(line []byte)) (int64, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return offset, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return offset, err
	}
	if info.Size() < offset {
		offset = 0
	}
	read, err := Lines(io.NewSectionReader(file, offset, info.Size()-offset), each)
	return offset + read, err
}
