package bus

// The routes of the owner's web page.
var (
	// OpenWeb has the daemon serve the page, unless it does already, and gives its link.
	OpenWeb = Route[WebAddress, WebLink]{Subject: "ctl.web.open", OwnerOnly: true}
	// CloseWeb stops serving the page, and revokes its link.
	CloseWeb = Route[None, WebLink]{Subject: "ctl.web.close", OwnerOnly: true}
)

// WebAddress says where to serve the page.
type WebAddress struct {
	// Listen is HOST:PORT, a host or a port. If it is empty, the page stays where it is, or gets a loopback port.
	Listen string `json:"listen,omitempty"`
}

// WebLink is the page's link, with its credential. It is empty while the page is off.
type WebLink struct {
	URL string `json:"url"`
}
