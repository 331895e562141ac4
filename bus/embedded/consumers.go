package embedded

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus/internal/streams"
)

// serveConsumerRequests passes on the outside account's requests for pull consumers. A
// push consumer would publish the log inside the private account, on a subject
// of its maker's choice, and no permission can see into a request.
func (s *Server) serveConsumerRequests() error {
	conn, err := s.Connect("consumers")
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(checkedPrefix+">", func(msg *nats.Msg) {
		answer, err := s.createConsumer(conn, msg)
		if err != nil {
			answer, err = refusal(err)
		}
		if err == nil && msg.Reply != "" {
			err = msg.Respond(answer)
		}
		if err != nil {
			slog.Warn("a request for a consumer got no reply", "error", err)
		}
	})
	if err != nil {
		return err
	}
	return conn.FlushTimeout(serverTimeout)
}

func (s *Server) createConsumer(conn *nats.Conn, msg *nats.Msg) (answer []byte, _ error) {
	var request server.CreateConsumerRequest
	if err := json.Unmarshal(msg.Data, &request); err != nil {
		return nil, err
	}
	if config := request.Config; config.DeliverSubject != "" || config.Direct || config.Sourcing {
		return nil, errors.New("supercode allows only pull consumers; leave out the deliver subject")
	}
	// The request is encoded anew, so that the server reads exactly what was checked.
	checked, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	reply, err := conn.Request(apiPrefix+strings.TrimPrefix(msg.Subject, checkedPrefix), checked, serverTimeout)
	if err != nil {
		return nil, err
	}
	var made server.JSApiConsumerCreateResponse
	if err = json.Unmarshal(reply.Data, &made); err == nil && made.ConsumerInfo != nil && made.Config.Durable != "" && !made.Config.MemoryStorage {
		err = syncParents(s.home, streams.Path(s.home, streams.Events, streams.ConsumersDir, made.Name))
	}
	return reply.Data, err
}

func refusal(cause error) ([]byte, error) {
	return json.Marshal(server.ApiResponse{
		Type:  server.JSApiConsumerCreateResponseType,
		Error: &server.ApiError{Code: http.StatusBadRequest, ErrCode: uint16(server.JSConsumerCreateErrF), Description: cause.Error()},
	})
}
