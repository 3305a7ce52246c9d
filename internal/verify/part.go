package verify

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/sidecar"
	"seqfs/seqfile/writable"
)

// A tally sums up some records of one file. A wrong schema fails them all, so only the first misfit is described.
type tally struct {
	block            *seqfile.Block // the latest
	records, misfits int64
	firstMisfit      error
}

// A partCheck follows one part through a scan.
type partCheck struct {
	source.Opened
	tally
	protected bool             // by a sidecar or by its codec
	order     *mapfile.Checker // nil unless it is a MapFile with a readable index
}

// checkBatch scans many parts at once, so that small ones keep all cores busy.
func (c *checker) checkBatch(batch []source.Opened) error {
	parts, err := parallel.Collect(parallel.Requests, batch, newPartCheck)
	if err != nil {
		return err
	}
	var current *partCheck
	// reach finishes the parts before the one called name, and begins that.
	reach := func(name string) (err error) {
		for err == nil && (current == nil || current.File == nil || current.File.Name != name) {
			if current != nil && current.File != nil {
				err = c.finish(current)
			}
			if current = nil; err != nil || len(parts) == 0 {
				break
			}
			current, parts = parts[0], parts[1:]
			err = c.begin(current)
		}
		return err
	}
	var lossErr error
	options := seqfile.ScanOptions{Progress: c.progress, Salvage: func(loss seqfile.Loss) {
		lossErr = errors.Join(lossErr, reach(loss.Part))
		c.lose(loss)
	}}
	for t, err := range seqfile.Scan(source.Files(batch), options, c.tallyBlock, nil) {
		if err = errors.Join(err, lossErr); err == nil {
			err = reach(t.block.File.Name)
		}
		if err != nil {
			return err
		}
		current.add(t)
	}
	return errors.Join(lossErr, reach(""))
}

func newPartCheck(o source.Opened) (p *partCheck, err error) {
	p = &partCheck{Opened: o}
	if o.File != nil {
		p.protected, err = o.File.HasChecksums()
	}
	return p, err
}

func (c *checker) begin(p *partCheck) error {
	if p.File == nil {
		return c.checkUnopened(p.Opened)
	}
	c.Parts++
	c.shapes[shapeOf(p.Opened)] = true
	if !p.protected {
		c.Unprotected++
	}
	c.noteSidecar(p.File, p.Part.Unfinished)
	if _, err := attrs.Decode(p.File.Header.Metadata[attrs.Key]); err != nil {
		c.lose(seqfile.Loss{DamageError: *attrs.Damage(p.File.Name, err)})
	}
	if !p.Part.IsMap {
		return nil
	}

	c.MapFiles++
	index, err := c.src.OpenMapIndex(p.Dir, p.Part)
	if err != nil {
		return c.reportFault(err)
	}
	if p.order = mapfile.NewChecker(p.File, index); index != nil {
		c.noteSidecar(index, p.Part.Unfinished)
	}
	bloom := func(data string) string { return strings.TrimSuffix(data, "data") + "bloom" }
	return c.checkOtherFile(bloom(c.src.PathOf(p.Dir, p.Part)), bloom(p.File.Name))
}

func (p *partCheck) add(t tally) {
	if p.misfits == 0 {
		p.firstMisfit = t.firstMisfit
	}
	p.records, p.misfits = p.records+t.records, p.misfits+t.misfits
	if p.order != nil {
		p.order.Add(t.block)
	}
}

func (c *checker) finish(p *partCheck) error {
	c.Records += p.records
	if p.misfits > 0 {
		c.report(fmt.Errorf("%s: %d of %d records do not fit the schema; %w",
			p.File.Name, p.misfits, p.records, p.firstMisfit))
	}
	if p.order == nil {
		return nil
	}
	if fault := p.order.Close(); !c.damaged[p.File.Name] { // an index cannot find what is lost
		return c.reportFault(fault)
	}
	return nil
}

// reportFault returns only a failure of the storage.
func (c *checker) reportFault(err error) error {
	for _, fault := range []error{seqfile.ErrDamaged, seqfile.ErrFormat, mapfile.ErrInconsistent} {
		if errors.Is(err, fault) {
			c.report(err)
			return nil
		}
	}
	return err
}

func (c *checker) tallyBlock(b *seqfile.Block) (tally, error) {
	t := tally{block: b, records: int64(b.Len())}
	if c.Types == nil {
		return t, nil
	}
	keyType, valueType, err := c.Types(b.File)
	if err != nil || isBuiltIn(keyType) && isBuiltIn(valueType) {
		return t, err // the decoder has checked all there is
	}
	for i := range b.Len() {
		side, err := "key", keyType.Check(b.Key(i))
		if err == nil {
			side, err = "value", valueType.Check(b.Value(i))
		}
		if err == nil {
			continue
		}
		if t.misfits++; t.misfits == 1 {
			t.firstMisfit = fmt.Errorf("the first is at offset %d: %s %w", b.Offset(i), side, err)
		}
	}
	return t, nil
}

func isBuiltIn(t *writable.Type) bool {
	return t.Class() != "" && writable.ForClass(t.Class()).Kind() != writable.Opaque
}

// noteSidecar reports what a scan would only pass over.
func (c *checker) noteSidecar(f *seqfile.File, unfinished bool) {
	if f.Warning != nil {
		c.report(f.Warning)
	}
	if f.Sidecar() == nil {
		return
	}
	c.Sidecars++
	if mismatch := f.Sidecar().LengthMismatch(); mismatch != nil && c.Source.Unfinished && !unfinished {
		c.report(fmt.Errorf("%s: %w", f.Name, mismatch))
	}
}

// checkOtherFile compares a file that holds no records with its sidecar, if both exist.
func (c *checker) checkOtherFile(path, name string) error {
	sums, err := c.src.SidecarOf(path)
	if err != nil || sums.Size == 0 {
		return err
	}
	file, err := storage.StatFile(c.src.Store(), path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	checked, err := sidecar.NewReader(c.src.Bytes(file), c.src.Bytes(sums), sidecar.Options{})
	if err == nil {
		c.Sidecars++
		_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, io.NewSectionReader(checked, 0, file.Size),
			make([]byte, min(file.Size+1, 1<<20)))
	}
	switch {
	case errors.Is(err, sidecar.ErrNone):
	case errors.Is(err, sidecar.ErrStale):
		c.report(fmt.Errorf("%s: it has %d bytes, and its .crc sidecar describes others", name, file.Size))
	case errors.As(err, new(*sidecar.Mismatch)):
		c.report(fmt.Errorf("%s: %s (%w)", name, seqfile.BadSidecar, err))
	default:
		return err
	}
	return nil
}
