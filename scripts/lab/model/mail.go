package model

// Mail is the input of supercode's send_message and ask_agent tools.
type Mail struct {
	To      string `json:"to,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
	Message string `json:"message"`
}
