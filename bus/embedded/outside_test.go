package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

type socketOf home.Dir

func (d socketOf) InProcessConn() (net.Conn, error) { return home.Dir(d).Dial() }

func stockEvents(t *testing.T, s *Server) jetstream.Stream {
	js := must.Have(jetstream.NewWithAPIPrefix(stock(t, s), s.Access().JetStreamPrefix))
	return must.Have(js.Stream(limited(t), streams.Events))
}

func TestStockClientReplays(t *testing.T) {
	s, ctx := serve(t, start(t, Options{})), limited(t)
	fill(t, s, 700, 10)
	events := stockEvents(t, s)
	equal(t, "one event", string(must.Have(events.GetMsg(ctx, 7)).Data), string(eventData(7, 10)))
	equal(t, "a subject's last event", must.Have(events.GetLastMsgForSubject(ctx, "log.mail.reviewer.stored")).Sequence, 700)

	ordered := must.Have(must.Have(events.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{FilterSubjects: []string{"log.mail.reviewer.>"}})).Messages())
	for seq := uint64(1); seq <= 701; seq++ {
		if seq == 701 {
			fill(t, s, 1, 10)
		}
		equal(t, "ordered", string(must.Have(ordered.Next(jetstream.NextContext(ctx))).Data()), string(eventData(seq, 10)))
	}
	ordered.Stop()

	durable := must.Have(events.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: "audit", AckPolicy: jetstream.AckExplicitPolicy}))
	for msg := range must.Have(durable.Fetch(3, jetstream.FetchContext(ctx))).Messages() {
		must.Pass(t, msg.DoubleAck(ctx))
	}
	s.Close()
	events = stockEvents(t, serve(t, start(t, Options{Home: s.home})))
	next := must.Have(must.Have(events.Consumer(ctx, "audit")).Next(jetstream.FetchContext(ctx)))
	equal(t, "a durable consumer after a restart", must.Have(next.Metadata()).Sequence.Stream, 4)
	must.Pass(t, events.DeleteConsumer(ctx, "audit"))
}

func TestNoCredentialGetsNothing(t *testing.T) {
	s := serve(t, start(t, Options{}))
	overSocket := nats.InProcessServer(socketOf(s.home))
	for _, user := range [][2]string{{"", ""}, {home.BusUser, ""}, {home.BusUser, "wrong"}, {daemonUser, s.Access().Password}} {
		for _, way := range []nats.Option{nats.Name("over TCP"), overSocket} {
			if _, err := nats.Connect(s.Access().URL, way, nats.UserInfo(user[0], user[1]), nats.Timeout(time.Minute)); !errors.Is(err, nats.ErrAuthorization) {
				t.Errorf("as %q: %v", user[0], err)
			}
		}
	}
}

// TestOutsideChangesAndFakesNothing tries every route on its own server, and then
// shows that the first thing that anyone hears is a real event.
func TestOutsideChangesAndFakesNothing(t *testing.T) {
	s, ctx := serve(t, start(t, Options{})), limited(t)
	fill(t, s, 50, 10)
	inside, subscriber := must.Have(s.Connect("test")), stock(t, s)
	conn := stock(t, s, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	heardInside, heardOutside := make(chan *nats.Msg, 1024), make(chan *nats.Msg, 1024)
	for _, subject := range []string{"sc.>", "log.>", "record.>", "turns.>"} {
		must.Have(inside.ChanSubscribe(subject, heardInside))
	}
	must.Have(subscriber.ChanSubscribe("sc.>", heardOutside))
	must.Have(inside.Subscribe("cmd.echo", func(msg *nats.Msg) { _ = msg.Respond(msg.Data) }))
	must.Pass(t, errors.Join(inside.Flush(), subscriber.Flush()))
	events := stockEvents(t, s)
	before := events.CachedInfo()
	puller := must.Have(events.CreateConsumer(ctx, jetstream.ConsumerConfig{Durable: "puller", AckPolicy: jetstream.AckExplicitPolicy}))
	ack := must.Have(puller.Next(jetstream.FetchContext(ctx))).Reply()

	// Each request is made once more with an honest inbox, whose answer comes after the first one's.
	answered := map[string]string{
		"cmd.echo":                                        `{"type":"mail.stored"}`,
		outsidePrefix + "STREAM.INFO.EVENTS":              "",
		outsidePrefix + "DIRECT.GET.EVENTS":               `{"seq":1}`,
		outsidePrefix + "CONSUMER.MSG.NEXT.EVENTS.puller": "1",
		outsidePrefix + "CONSUMER.CREATE.EVENTS.refused":  "not JSON",
		ack: "+NXT",
	}
	for _, target := range []string{"sc.mail.reviewer.stored", "log.mail.reviewer.stored", "record.mail", "turns.reviewer.0", "$JS.API.STREAM.DELETE.EVENTS"} {
		must.Pass(t, conn.Publish(target, []byte("{}")))
		must.Pass(t, conn.PublishMsg(&nats.Msg{Subject: "cmd.echo", Header: nats.Header{"Nats-Trace-Dest": {target}}}))
		for subject, body := range answered {
			if !strings.HasPrefix(target, "$JS.") { // the server hangs up on such a reply subject
				must.Pass(t, conn.PublishRequest(subject, target, []byte(body)))
			}
			if _, err := conn.RequestWithContext(ctx, subject, []byte(body)); err != nil {
				t.Fatalf("%s: %v", subject, err)
			}
		}
		for _, create := range []string{"CONSUMER.CREATE.EVENTS", "CONSUMER.CREATE.EVENTS.pusher", "CONSUMER.DURABLE.CREATE.EVENTS.pusher"} {
			for _, field := range []string{"deliver_subject", "Deliver_Subject"} {
				request := fmt.Sprintf(`{"stream_name":"EVENTS","config":{"durable_name":"pusher",%q:%q}}`, field, target)
				var reply struct{ Error jetstream.APIError }
				must.Pass(t, json.Unmarshal(must.Have(conn.RequestWithContext(ctx, outsidePrefix+create, []byte(request))).Data, &reply))
				equal(t, create+" is refused", strings.Contains(reply.Error.Description, "only pull consumers"), true)
			}
		}
	}
	for _, call := range []string{
		"STREAM.DELETE.EVENTS", "STREAM.PURGE.EVENTS", "STREAM.UPDATE.EVENTS", "STREAM.MSG.DELETE.EVENTS", "STREAM.SNAPSHOT.EVENTS", "STREAM.RESTORE.EVENTS",
		"STREAM.CREATE.COPY", "STREAM.INFO.TURNS", "DIRECT.GET.TURNS", "CONSUMER.CREATE.TURNS",
	} {
		must.Pass(t, conn.PublishRequest(apiPrefix+call, conn.NewInbox(), nil))
		if _, err := conn.RequestWithContext(ctx, outsidePrefix+call, nil); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s: %v", call, err)
		}
	}

	after := must.Have(events.Info(ctx))
	equal(t, "the settings", fmt.Sprint(after.Config), fmt.Sprint(before.Config))
	equal(t, "events and consumers", fmt.Sprint(after.State.Msgs, after.State.LastSeq, after.State.Consumers), "50 50 1")
	must.Pass(t, inside.Publish(bus.EventPrefix+"agent.reviewer.created", []byte("real")))
	for _, heard := range []chan *nats.Msg{heardInside, heardOutside} {
		select {
		case msg := <-heard:
			equal(t, "first heard", msg.Subject+" "+string(msg.Data), "sc.agent.reviewer.created real")
		case <-ctx.Done():
			t.Fatal("the real event was not heard")
		}
	}
}
