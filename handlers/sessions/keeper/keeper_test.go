package keeper

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/scripts/lab/must"
)

func TestTheNextDaemonIsGivenWhatWasNotAcknowledged(t *testing.T) {
	t.Parallel()
	dir := newHome(t)
	c := start(t, dir, patient)
	submit(t, c, "echo one")
	first := readTurn(t, c)
	c.Acknowledge(first[len(first)-1].Cursor)
	submit(t, c, "echo two")
	second := readTurn(t, c)
	c.Detach()
	readTurn(t, c)
	wantError(t, c.Err(), ErrDetached)

	c = reclaim(t, dir)
	if again := readTurn(t, c); !reflect.DeepEqual(again, second) {
		t.Errorf("the second turn was %+v, and is now %+v", second, again)
	}
	if accepted := second[0]; accepted.Kind != InputAccepted || accepted.Input != "in" || accepted.Text != "echo two" || first[0].Cursor <= 1000 {
		t.Errorf("the turns begin with %+v and %+v", first[0], accepted)
	}
	if after, last := c.Backlog(); after != first[len(first)-1].Cursor || last != second[len(second)-1].Cursor {
		t.Errorf("the backlog is from %d to %d", after, last)
	}
}

func TestOutputDoesNotWaitForADaemon(t *testing.T) {
	t.Parallel()
	dir := newHome(t)
	c := start(t, dir, patient)
	must.Pass(t, syscall.Mkfifo(dir.Path("gate"), 0o600))
	const lines = 3000 // of 4 KB each, which is more than all the buffers on the way
	submit(t, c, fmt.Sprintf("cat '%s'; seq -f %%04000.0f %d; echo > '%[1]s'", dir.Path("gate"), lines))
	c.Detach()
	if busy := Busy(bounded(t), dir); !slices.Equal(busy, []string{"Worker"}) {
		t.Errorf("the busy agents are %q", busy)
	}
	must.Pass(t, os.WriteFile(dir.Path("gate"), nil, 0o600))
	must.Get(os.ReadFile(dir.Path("gate")))(t)

	events := readTurn(t, reclaim(t, dir))
	if len(events) != lines+3 {
		t.Fatalf("%d events came", len(events))
	}
	for i, event := range events[2 : lines+2] {
		if number, _ := strconv.Atoi(event.Text); number != i+1 {
			t.Fatalf("line %d is %d", i+1, number)
		}
	}
	if busy := Busy(bounded(t), dir); busy != nil {
		t.Errorf("the busy agents are still %q", busy)
	}
}

func TestCallsKeepTheirErrorsAndContexts(t *testing.T) {
	t.Parallel()
	c, ctx := start(t, newHome(t), patient), bounded(t)
	_, err := c.Submit(ctx, harness.Input{SteerOnly: true})
	wantError(t, err, harness.ErrIdle)
	if err := c.Respond(ctx, "r", bus.Allow, ""); bus.CodeOf(err) != bus.NotFound || err.Error() != "no request r" {
		t.Errorf("Respond gave %v", err)
	}
	if err := c.Compact(ctx); bus.CodeOf(err) != bus.Unsupported {
		t.Errorf("Compact gave %v", err)
	}
	if _, err := call(ctx, c, method[bus.None, bus.None]("of a later release"), bus.None{}); bus.CodeOf(err) != bus.Unsupported {
		t.Errorf("an unknown method gave %v", err)
	}
	var recalled []string
	must.Pass(t, c.Recall(ctx, 0, func(text string) { recalled = append(recalled, text) }))
	if !slices.Equal(recalled, []string{"first", "second"}) {
		t.Errorf("Recall gave %q", recalled)
	}
	cancelled, cancel := context.WithCancel(context.Background())
	time.AfterFunc(10*time.Millisecond, cancel)
	wantError(t, c.Interrupt(cancelled), context.Canceled)
}

func TestTheWholeTreeEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, home.Dir, *Conn){
		"at Close": func(t *testing.T, _ home.Dir, c *Conn) {
			must.Pass(t, c.Close())
			readTurn(t, c)
			must.Pass(t, c.Err())
			c.Release()
		},
		"with the harness": func(t *testing.T, _ home.Dir, c *Conn) {
			run(t, c, "echo the cause >&2; exit 7")
			must.Contain(t, "the error", fmt.Sprint(c.Err()), "exit status 7: the cause")
			c.Release()
		},
		"when the keeper is terminated": func(t *testing.T, _ home.Dir, c *Conn) {
			proc.Signal(c.Keeper(), syscall.SIGTERM)
			readTurn(t, c)
			wantError(t, c.Err(), ErrLost)
		},
		"when no daemon claims it in time": func(_ *testing.T, _ home.Dir, c *Conn) {
			must.Have(call(context.Background(), c, claimMethod, Terms{Timeout: time.Millisecond, Supervised: true}))
			c.Detach()
		},
		"when the home is deleted": func(t *testing.T, dir home.Dir, c *Conn) {
			c.Detach()
			must.Pass(t, os.RemoveAll(string(dir)))
		},
		"at EndAll": func(t *testing.T, dir home.Dir, c *Conn) {
			c.Detach()
			must.Pass(t, EndAll(dir))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := newHome(t)
			c := start(t, dir, patient)
			processes := family(t, c)
			end(t, dir, c)
			awaitEnd(t, processes)
			if left := List(dir); left != nil {
				t.Errorf("the records of %q are left", left)
			}
		})
	}
}

func TestAFailedStartNamesItsCauseAndLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := newHome(t)
	must.Pass(t, os.WriteFile(dir.Path("script"), []byte("#!/no/such/shell\n"), 0o700))
	for program, want := range map[string]string{"missing": "not installed", dir.Path("script"): "interpreter"} {
		_, err := Start(bounded(t), dir, patient, shellOrder(program))
		must.Contain(t, "the error", fmt.Sprint(err), want)
	}
	if left := must.Get(os.ReadDir(dir.Keepers()))(t); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAnAgentCannotClaimItsKeeper(t *testing.T) {
	t.Parallel()
	dir := newHome(t)
	c := start(t, dir, patient)
	said := run(t, c, fmt.Sprintf("'%s' claim '%s'", must.Have(os.Executable()), dir))
	must.Contain(t, "the agent's claim", strings.Join(said, "\n"), ErrLost.Error())
}

func TestACopyOfTheHomeLeavesItsKeepersAlone(t *testing.T) {
	t.Parallel()
	dir, copied := newHome(t), newHome(t)
	c := start(t, dir, patient)
	must.Pass(t, os.Mkdir(copied.Keepers(), 0o700))
	must.Pass(t, os.Link(files{dir, agent}.record(), files{copied, agent}.record()))
	_, err := Claim(bounded(t), copied, agent, patient)
	wantError(t, err, ErrLost)
	if lines := run(t, c, "echo here"); !slices.Equal(lines, []string{"here"}) {
		t.Errorf("the harness said %q", lines)
	}
}

// fill gives every field below v a value that is not zero.
func fill(v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case *time.Time:
		*value = time.Unix(1e9, 1).UTC()
		return
	case *json.RawMessage:
		*value = json.RawMessage(`{"a":"<b>"}`)
		return
	}
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case v.Kind() == reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString("a\n<語>")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(7).Convert(v.Type()))
	}
}

func TestAnEventIsCarriedWhole(t *testing.T) {
	var sent, got harness.Event
	fill(reflect.ValueOf(&sent).Elem())
	must.Pass(t, json.Unmarshal(encodeEvent(sent), &got))
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("sent %+v, got %+v", sent, got)
	}

	sent.Tool.Input, sent.Pause.Until, got = json.RawMessage("{cut"), time.Unix(1e15, 0), harness.Event{}
	must.Pass(t, json.Unmarshal(encodeEvent(sent), &got))
	if string(got.Tool.Input) != `"{cut"` || got.End.Text != sent.End.Text {
		t.Errorf("an event that JSON cannot hold became %+v", got)
	}
}

func TestASpoolOnAFullDiskLosesNothing(t *testing.T) {
	dir := t.TempDir() + "/later"
	s, written := newSpool(dir), 0
	for ; !s.full(); written++ {
		s.append(fmt.Appendf(nil, "%01023d\n", written))
	}
	must.Pass(t, os.Mkdir(dir, 0o700))
	if s.full() || len(s.memory) > 0 || written<<10 > 2*memoryLimit {
		t.Fatalf("it took %d KiB, and still has %d bytes in memory", written, len(s.memory))
	}
	s.append([]byte("last"))
	s.finish(nil)
	var all []byte
	for next := (chunk{}); !next.Ended; {
		next = must.Get(s.read(t.Context(), int64(len(all))))(t)
		all = append(all, next.Data...)
		s.acknowledge(int64(len(all)))
	}
	if want := fmt.Sprintf("%01023d\nlast", written-1); len(all) != written<<10+4 || !strings.HasSuffix(string(all), want) || s.file != nil {
		t.Errorf("%d bytes were read, of %d KiB", len(all), written)
	}
}
