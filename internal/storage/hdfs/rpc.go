package hdfs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"seqfs/internal/storage/internal/pb"
)

// After a greeting of seven bytes, Hadoop's RPC is an exchange of frames. Each is a length of four bytes, and then
// protocol buffers that each follow their own length:
//
//	call    header (3: call id)                                      | method (1: name) | arguments
//	reply   header (1: call id, 2: status, 4: exception, 5: message) | result
//
// While a client logs in, both sides use the id saslCall, and send one message after the header (2: state, 4: ways).
const (
	maxFrame    = 128 << 20 // as in Hadoop
	saslCall    = -33
	statusFatal = 2

	saslSuccess   = 0
	saslNegotiate = 1
	saslChallenge = 3
)

// listingStall is how long a NameNode may take over one page of a listing.
const listingStall = time.Minute

var errNotSecure = errors.New("the cluster does not use Kerberos: set hadoop.security.authentication to simple")

// A watch looks at the frames that a client of the library exchanges with NameNodes, for what the library drops: why a
// NameNode turned it away, what protection that demands, and where a new block goes. It also passes arguments for
// which the library has no place.
type watch struct {
	site     site
	hasToken bool

	arguments sync.Map // by method

	mu      sync.Mutex
	refusal error      // since the last call that succeeded
	block   pb.Message // the LocatedBlockProto of the block last added
}

// A watchedSocket is a connection to a NameNode. The library writes whole frames, and makes one call at a time.
type watchedSocket struct {
	*socket
	watch         *watch
	method        string // of the call in progress
	hasNegotiated bool
	unread        []byte
	farewell      []byte // the answer to the next frame, which the NameNode does not expect
}

func frame(messages ...pb.Message) []byte {
	b := make([]byte, 4)
	for _, m := range messages {
		b = append(b, m.Delimited()...)
	}
	binary.BigEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

// split returns the first three messages of a frame's body, with nil for those that it lacks.
func split(body []byte) (messages [3]pb.Message) {
	for i := range messages {
		messages[i], body, _ = pb.CutDelimited(body)
	}
	return messages
}

func (s *watchedSocket) Write(p []byte) (int, error) {
	if s.farewell != nil {
		s.unread, s.farewell = s.farewell, nil
		return len(p), nil
	}
	out, call := p, split(p[4:])
	s.method = call[1].Text(1)
	if more := s.watch.moreArguments(s.method); more != nil {
		out = frame(call[0], call[1], slices.Concat(call[2], more))
	}
	if _, err := s.socket.Write(out); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (s *watchedSocket) Read(p []byte) (n int, err error) {
	if len(s.unread) == 0 {
		if s.unread, err = s.nextFrame(); err != nil {
			return 0, err
		}
	}
	n = copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *watchedSocket) nextFrame() ([]byte, error) {
	if s.method == "getListing" {
		defer func(usual time.Duration) { s.stall = usual }(s.stall)
		s.stall = max(s.stall, listingStall)
	}
	raw := make([]byte, 4)
	if _, err := io.ReadFull(s.socket, raw); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(raw)
	if size > maxFrame {
		return nil, s.watch.refuse(errors.New("this is not a NameNode's RPC port; for its HTTP port, use webhdfs://"))
	}
	raw = append(raw, make([]byte, size)...)
	if _, err := io.ReadFull(s.socket, raw[4:]); err != nil {
		return nil, err
	}
	reply := split(raw[4:])
	header, result := reply[0], reply[1]
	switch {
	case header.Int(2) == statusFatal:
		return nil, s.watch.turnedAway(header.Text(4), header.Text(5))
	case int32(header.Int(1)) != saslCall || result.Int(2) > saslChallenge:
		s.watch.answered(s.method, header, result)
	case result.Int(2) == saslNegotiate:
		s.hasNegotiated = true
		return raw, s.watch.checkWays(result.All(4))
	case !s.hasNegotiated:
		return nil, s.watch.refuse(errNotSecure)
	case result.Int(2) == saslSuccess && result.Get(3) != nil && s.watch.hasToken:
		// The NameNode's proof that it knows the token comes with its last word. The library wants it one step sooner.
		s.farewell = raw
		return frame(header, slices.Clip(result).WithInt(2, saslChallenge)), nil
	}
	return raw, nil
}

func (w *watch) refuse(reason error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refusal = reason
	return reason
}

func (w *watch) lastRefusal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.refusal
}

// turnedAway words the exception with which a NameNode ends a connection.
func (w *watch) turnedAway(exception, message string) error {
	message, _, _ = strings.Cut(message, "\n")
	switch class := exception[strings.LastIndexAny(exception, ".$")+1:]; {
	case strings.Contains(message, "SIMPLE authentication is not enabled"):
		return w.refuse(errors.New("the cluster needs Kerberos: set HADOOP_CONF_DIR to its configuration, and run kinit"))
	case class == "InvalidToken": // the message would quote the token's identifier
		return w.refuse(errors.New("the token in HADOOP_TOKEN_FILE_LOCATION has expired, or has been cancelled"))
	case slices.Contains([]string{"AccessControlException", "AuthorizationException", "SaslException"}, class):
		return w.refuse(errors.New("the NameNode refuses the login: " + message))
	}
	return fmt.Errorf("%s: %s", exception, message)
}

// checkWays looks at the ways to log in that a NameNode offers (1: method, 5: challenge), before any name is sent.
func (w *watch) checkWays(ways []pb.Message) error {
	if !w.hasToken && !slices.ContainsFunc(ways, func(way pb.Message) bool { return way.Text(1) == "KERBEROS" }) {
		return w.refuse(errNotSecure)
	}
	var offered []string
	for _, way := range ways {
		if match := regexp.MustCompile(`qop="([^"]*)"`).FindStringSubmatch(way.Text(5)); match != nil {
			offered = strings.Split(match[1], ",")
		}
	}
	if err := w.site.checkRPCProtection(offered); err != nil {
		return w.refuse(err)
	}
	return nil
}

func (w *watch) answered(method string, header, result pb.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if header.Int(2) == 0 {
		w.refusal = nil
	}
	if method == "addBlock" && result.Get(1) != nil {
		w.block = result.Get(1)
	}
}

// setMoreArguments adds fields to each call of a method from now on. They override the library's own.
func (w *watch) setMoreArguments(method string, fields pb.Message) {
	w.arguments.Store(method, fields)
}

func (w *watch) moreArguments(method string) pb.Message {
	fields, _ := w.arguments.Load(method)
	more, _ := fields.(pb.Message)
	return more
}

func (w *watch) lastBlock() pb.Message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.block
}
