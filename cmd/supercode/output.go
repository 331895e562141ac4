package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// write puts text on stdout: byte for byte into a pipe or a file, and with its control characters visible on a terminal.
func write(text string) error {
	if isTerminal(os.Stdout) {
		text = plain.Text(text)
	}
	_, err := os.Stdout.WriteString(text)
	return err
}

// writeBody is write for a body that stands alone. Only a terminal gets a final newline added.
func writeBody(body string) error {
	if isTerminal(os.Stdout) {
		body = endLine(body)
	}
	return write(body)
}

func endLine(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

// note puts a line on stderr.
func note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, plain.Text(fmt.Sprintf(format, args...)))
}

func encode[T any](value T) (string, error) {
	data, err := bus.Encode(value)
	if isTerminal(os.Stdout) {
		data = plain.JSON(data)
	}
	return string(data), err
}

func writeJSON[T any](value T) error {
	text, err := encode(value)
	if err != nil {
		return err
	}
	return write(text + "\n")
}

// result prints a verb's result: value under --json, and otherwise the text.
func result[T any](a *app, value T, format string, args ...any) error {
	if a.json {
		return writeJSON(value)
	}
	return write(endLine(fmt.Sprintf(format, args...)))
}

// list prints rows: as a JSON array, as a table, or by a note that there are none.
func list[T any](a *app, rows []T, none string, heading []string, cells func(T) []string) error {
	if a.json {
		return writeJSON(append([]T{}, rows...))
	}
	if len(rows) == 0 {
		note("%s", none)
		return nil
	}
	lines := [][]string{heading}
	for _, row := range rows {
		lines = append(lines, cells(row))
	}
	return write(table(lines))
}

// table aligns lines under the first, and leaves out the columns that have nothing in them.
func table(lines [][]string) string {
	rows := make([]string, len(lines))
	for column := range lines[0] {
		if !slices.ContainsFunc(lines[1:], func(line []string) bool { return line[column] != "" }) {
			continue
		}
		widest := 0
		for _, line := range lines {
			widest = max(widest, columns(plain.Line(line[column])))
		}
		for i, line := range lines {
			cell := plain.Line(line[column])
			rows[i] += cell + strings.Repeat(" ", widest+2-columns(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		out.WriteString(strings.TrimRight(row, " ") + "\n")
	}
	return out.String()
}

// columns is the room that text takes on a terminal.
func columns(text string) (n int) {
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		case r < 0x300 || !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
			n++
		}
	}
	return n
}
