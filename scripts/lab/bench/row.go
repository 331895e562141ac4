package main

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// quantity is a measured amount. The zero quantity is none.
type quantity struct {
	amount float64
	unit   string
}

func duration(d time.Duration) quantity { return quantity{d.Seconds() * 1000, "ms"} }
func megabytes(bytes int64) quantity    { return quantity{float64(bytes) / 1e6, "MB"} }

// rate is count things in the time took.
func rate(count int, took quantity) quantity {
	return quantity{float64(count) / took.amount * 1000, "/s"}
}

func (q quantity) String() string {
	switch {
	case q.unit == "":
		return ""
	case q.unit == "ms" && q.amount >= 1000:
		return digits(q.amount/1000) + " s"
	case q.unit == "%" || q.unit == "/s":
		return digits(q.amount) + q.unit
	}
	return digits(q.amount) + " " + q.unit
}

// digits gives three significant digits, with commas between thousands.
func digits(amount float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 3, 64), 64)
	if rounded >= 1000 && !math.IsInf(rounded, 0) {
		return count(int(rounded))
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// row is a figure, beside its baseline if it has one.
type row struct {
	work     string
	figure   quantity
	against  string
	baseline quantity
	target   target
}

// target is what a row should reach. The zero target only reports.
type target struct {
	text string
	met  func(figure, baseline float64) bool
}

func atMost(ratio float64) target {
	return target{"≤ " + digits(ratio) + "×", func(figure, baseline float64) bool { return figure <= ratio*baseline }}
}

func atLeast(ratio float64) target {
	return target{"≥ " + digits(ratio) + "×", func(figure, baseline float64) bool { return figure >= ratio*baseline }}
}

func within(limit quantity) target {
	return target{"≤ " + limit.String(), func(figure, _ float64) bool { return figure <= limit.amount }}
}

func (r row) missed() bool {
	return r.target.met != nil && !r.target.met(r.figure.amount, r.baseline.amount)
}

func (r row) cells() []string {
	var baseline, ratio, verdict string
	if r.against != "" {
		baseline = r.against + ": " + r.baseline.String()
	}
	if r.baseline.amount > 0 {
		ratio = fmt.Sprintf("%.2f×", r.figure.amount/r.baseline.amount)
	}
	switch {
	case r.missed():
		verdict = "MISSED"
	case r.target.met != nil:
		verdict = "met"
	}
	return []string{r.work, r.figure.String(), baseline, ratio, r.target.text, verdict}
}

func printTable(out io.Writer, title string, rows []row, markdown bool) {
	if markdown {
		fmt.Fprintf(out, "### %s\n\n| Work | supercode | Baseline | Ratio | Target | |\n|---|--:|---|--:|---|---|\n", title)
		for _, r := range rows {
			fmt.Fprintf(out, "| %s |\n", strings.Join(r.cells(), " | "))
		}
	} else {
		fmt.Fprintln(out, title)
		aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, r := range rows {
			fmt.Fprintln(aligned, "  "+strings.ReplaceAll(strings.Join(r.cells(), "\t"), "`", ""))
		}
		aligned.Flush()
	}
	fmt.Fprintln(out)
}

func summary(rows []row, took time.Duration) string {
	targets, met := 0, 0
	for _, r := range rows {
		if r.target.met != nil {
			if targets++; !r.missed() {
				met++
			}
		}
	}
	return fmt.Sprintf("%d of %d targets met, in %s, on %s/%s with %d cores and %s.",
		met, targets, took.Round(time.Second), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
}
