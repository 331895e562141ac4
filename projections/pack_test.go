package projections

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func roundTrips[T packed](t *rapid.T) {
	times := rapid.Custom(func(t *rapid.T) time.Time {
		return time.Unix(rapid.Int64Range(time.Time{}.Unix()-1, 1<<36).Draw(t, "seconds"), rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds"))
	})
	config := rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{reflect.TypeFor[time.Time](): times.AsAny()}}
	record := rapid.MakeCustom[T](config).Draw(t, "record")
	if diff := cmp.Diff(record, unpack[T](pack(&record)), cmpopts.EquateEmpty()); diff != "" {
		t.Fatal(diff)
	}
}

func TestPackedRecordsComeBackWhole(t *testing.T) {
	rapid.Check(t, roundTrips[Mail])
	rapid.Check(t, roundTrips[Mailbox])
	if got := unpack[Mailbox](pack(&Mailbox{})); !reflect.DeepEqual(got, Mailbox{}) {
		t.Errorf("the zero mailbox came back as %+v", got)
	}
}
