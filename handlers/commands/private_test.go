package commands

import (
	"bytes"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/delivery"
	"supercode/scripts/lab/must"
)

func TestAToolsInputStaysOutOfTheLog(t *testing.T) {
	const command = "curl -u me:secret"
	r := newRig(t, home.DefaultConfig())
	r.host(bus.Agent{Name: "worker"}, 11)
	r.take("worker", r.send(owner, bus.Send{To: "worker", Body: "go"}).ID)
	r.saw("worker", bus.Observation{Kind: bus.SawWorkBegin, Work: &bus.Work{ID: "job-1", Kind: bus.CommandWork}})
	r.saw("worker", bus.Observation{Kind: bus.SawSilence, Text: "Bash " + command})

	must.Contain(t, "the row of status", ask(r, delivery.Problems)[0].Reason, command)
	var log []byte
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	for _, record := range r.log.records {
		log = append(log, record.Data...)
	}
	if !bytes.Contains(log, []byte("job-1")) || bytes.Contains(log, []byte(command)) {
		t.Errorf("the log is %s", log)
	}
}
