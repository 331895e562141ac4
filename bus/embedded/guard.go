package embedded

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// guardConsumers passes on the outside account's requests for pull consumers. A
// push consumer would publish the log inside the private account, on a subject
// of its maker's choice, and no permission can see into a request.
func (s *Server) guardConsumers() error {
	conn, err := s.Connect("guard")
	if err != nil {
		return err
	}
	_, err = conn.Subscribe(guardPrefix+">", func(msg *nats.Msg) {
		if msg.Reply == "" {
			return
		}
		request, err := pullConsumer(msg.Data)
		if err == nil {
			err = conn.PublishRequest(apiPrefix+strings.TrimPrefix(msg.Subject, guardPrefix), msg.Reply, request)
		}
		if err != nil {
			refuseConsumer(msg, err)
		}
	})
	if err != nil {
		return err
	}
	return conn.FlushTimeout(patience)
}

// pullConsumer encodes the request anew, so that the server reads exactly what was checked.
func pullConsumer(data []byte) ([]byte, error) {
	var request server.CreateConsumerRequest
	if err := json.Unmarshal(data, &request); err != nil {
		return nil, err
	}
	if config := request.Config; config.DeliverSubject != "" || config.Direct || config.Sourcing {
		return nil, errors.New("supercode allows only pull consumers; leave out the deliver subject")
	}
	return json.Marshal(request)
}

func refuseConsumer(msg *nats.Msg, cause error) {
	refusal, err := json.Marshal(server.ApiResponse{
		Type:  server.JSApiConsumerCreateResponseType,
		Error: &server.ApiError{Code: http.StatusBadRequest, ErrCode: uint16(server.JSConsumerCreateErrF), Description: cause.Error()},
	})
	if err == nil {
		err = msg.Respond(refusal)
	}
	if err != nil {
		slog.Warn("a consumer was refused without a reply", "error", err)
	}
}
