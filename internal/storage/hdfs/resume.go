package hdfs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage/internal/pb"
	"seqfs/internal/storage/internal/retry"
)

// The library can neither mend a pipeline of DataNodes nor avoid a dead one. So a write that fails is taken up by a new
// session: that has the NameNode close the file at what the DataNodes hold, and appends the rest.
const (
	// maxPiece is the most that the library is given at once. It keeps less than that unacknowledged.
	maxPiece = 1 << 20
	// maxResumes is how often a write is taken up again without getting any further.
	maxResumes = 5
	// recoveryPause is a little more than a DataNode's heartbeat. The NameNode leaves a recovery to the node that it
	// heard from last, which must not be the dead one, and an older NameNode starts over whenever it is asked.
	recoveryPause = 4 * time.Second
	// exclusionTime is how long new blocks avoid a node that was down, as in Hadoop.
	exclusionTime = 10 * time.Minute
)

// recoveryLimits outlast the 90 s for which a NameNode waits before it leaves a recovery to another node.
var recoveryLimits = retry.Limits{Patience: 2 * time.Minute, Deadline: 4 * time.Minute}

// remember keeps piece, and enough before it to make up for any bytes that a failure loses.
func (o *output) remember(piece []byte) {
	if len(o.tail) > 4*maxPiece {
		o.tail = slices.Delete(o.tail, 0, len(o.tail)-2*maxPiece)
	}
	o.tail = append(o.tail, piece...)
	o.size += int64(len(piece))
}

// persist runs step. If that fails, it writes whatever was lost of the remembered bytes through a new session, and then
// runs again, which may be nil.
func (o *output) persist(step, again func() error) error {
	err := o.session.interpret(o.session.explainHangUp(step()))
	for resumes := 0; err != nil && !isPermanent(err) && resumes < maxResumes; resumes++ {
		var lost []byte
		if lost, err = o.resume(); err != nil {
			return err
		}
		if len(lost) > 0 {
			_, err = o.writer.Write(lost)
		}
		if err == nil && again != nil {
			err = again()
		}
		err = o.session.interpret(err)
	}
	return retry.Failure("write", o.store.URL(o.target), o.store.advise(err, "write", o.target))
}

// resume opens the draft in a new session, and returns the bytes that it lacks.
func (o *output) resume() (lost []byte, err error) {
	tailStart := o.size - int64(len(o.tail))
	block := o.session.watch.lastBlock() // 2: offset, 3: pipeline
	o.excludeDead(block.All(3))
	// A block whose bytes are all at hand is dropped, which spares the wait for its recovery.
	isDropped := block != nil && block.Int(2) >= tailStart && o.writer.Abandon() == nil
	o.session.close()
	if !isDropped {
		time.Sleep(recoveryPause)
	}
	err = o.open(recoveryLimits, func(s *session) (*gohdfs.FileWriter, error) {
		isClosed, err := s.RecoverLease(o.path)
		if err != nil {
			return nil, err
		}
		if !isClosed {
			time.Sleep(recoveryPause)
			return nil, errors.New("a DataNode failed, and the others did not take over its block")
		}
		info, err := s.Stat(o.path)
		if err != nil {
			return nil, err
		}
		if info.Size() < tailStart || info.Size() > o.size {
			return nil, refusal{fmt.Errorf("a DataNode failed, and the others hold %d of %d bytes", info.Size(), o.size)}
		}
		lost = o.tail[info.Size()-tailStart:]
		return s.Append(o.path)
	})
	return lost, err
}

// A deadNode is a DatanodeInfoProto that took no connection.
type deadNode struct {
	info  pb.Message
	since time.Time
}

// excludeDead finds out which nodes of a pipeline are down, since the library does not say which one failed.
func (o *output) excludeDead(pipeline []pb.Message) {
	o.dead = slices.DeleteFunc(o.dead, func(node deadNode) bool { return time.Since(node.since) > exclusionTime })
	for _, node := range pipeline {
		id := node.Get(1) // 1: address, 2: host name, 4: port
		host := id.Text(1)
		if o.session.login.UseDatanodeHostname {
			host = id.Text(2)
		}
		conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, fmt.Sprint(id.Int(4))), o.store.cluster.limits.Stall)
		if err != nil {
			o.dead = append(o.dead, deadNode{node, time.Now()})
			continue
		}
		_ = conn.Close()
	}
}

// open gives the output a new session, and the writer that start makes with it.
func (o *output) open(limits retry.Limits, start func(*session) (*gohdfs.FileWriter, error)) error {
	return o.store.do(o.life, limits, "write", o.target, func(ctx context.Context) error {
		s, err := o.store.cluster.connect(ctx, writeStall)
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, s.abort)()
		context.AfterFunc(o.life, s.close)
		o.session = s
		var excluded pb.Message
		for _, node := range o.dead {
			excluded = excluded.With(4, node.info)
		}
		s.watch.setMoreArguments("addBlock", excluded)
		if o.writer, err = withKeyServer(s, func() (*gohdfs.FileWriter, error) { return start(s) }); err != nil {
			o.store.cluster.fail(s)
		}
		return s.interpret(err)
	})
}
