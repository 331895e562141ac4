package hosted

import (
	"supercode/bus"
	"supercode/bus/attachment"
	"supercode/projections"
)

// keepImages removes an input's images once no attempt can need them. That is when its turn has ended,
// since a harness that dies sooner may not have saved it. The next start sweeps what a shutdown leaves.
func (h *Host) keepImages(mailbox, id string, images []bus.Image) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(images) == 0 || h.life.serving.Err() != nil {
		return
	}
	h.life.running.Go(func() {
		err := h.Cues.Until(h.life.serving, mailbox, func() (bool, error) {
			return projections.Look(h.Store, func(v *projections.View) bool {
				input, _ := v.Mail(id)
				return !input.State.Unread() && !input.InOpenTurn
			})
		})
		if err == nil {
			attachment.Discard(images)
		}
	})
}
