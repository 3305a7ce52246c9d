package sorter

import (
	"bytes"
	"math"
	"math/bits"
)

// exhausted is the digest of a run with no pairs left. No key has it.
const exhausted = math.MaxUint64

// A cursor is at one pair of a run.
type cursor struct {
	key, value, rest []byte
}

// advance moves to the next pair and returns its digest.
func (c *cursor) advance() uint64 {
	if len(c.rest) == 0 {
		return exhausted
	}
	var size int
	c.key, c.value, size = splitPair(c.rest)
	c.rest = c.rest[size:]
	return digest(c.key)
}

// A player is a run in the tournament.
type player struct {
	digest uint64
	run    uint64
}

// A tournament is a tree of losers: match i is between the winners of matches 2i and 2i+1, and keeps its loser.
// Taking the next pair replays only the matches on the way from its run to the root.
type tournament struct {
	cursors []cursor
	losers  []player
}

func merge(runs [][]byte, visit func(key, value []byte) error) error {
	t := tournament{make([]cursor, len(runs)), make([]player, len(runs))}
	for i, run := range runs {
		t.cursors[i].rest = run
	}
	for winner := t.start(1); winner.digest != exhausted; {
		c := &t.cursors[winner.run]
		if err := visit(c.key, c.value); err != nil {
			return err
		}
		winner.digest = c.advance()
		for match := (len(runs) + int(winner.run)) / 2; match > 0; match /= 2 {
			rival := &t.losers[match]
			// The outcome is a coin toss to the branch predictor, so the players swap by mask.
			swap := -t.beats(*rival, winner)
			digests, numbers := (rival.digest^winner.digest)&swap, (rival.run^winner.run)&swap
			*rival = player{rival.digest ^ digests, rival.run ^ numbers}
			winner = player{winner.digest ^ digests, winner.run ^ numbers}
		}
	}
	return nil
}

// start plays a match and all below it for the first time, and returns its winner.
func (t *tournament) start(match int) player {
	if run := match - len(t.cursors); run >= 0 {
		return player{t.cursors[run].advance(), uint64(run)}
	}
	winner, loser := t.start(2*match), t.start(2*match+1)
	if t.beats(loser, winner) == 1 {
		winner, loser = loser, winner
	}
	t.losers[match] = loser
	return winner
}

// beats returns 1 if a's pair comes before b's, else 0. On equal keys the earlier run wins.
func (t *tournament) beats(a, b player) uint64 {
	if partial(a.digest) && a.digest == b.digest {
		if order := bytes.Compare(t.cursors[a.run].key, t.cursors[b.run].key); order != 0 {
			return uint64(order) >> 63
		}
	}
	_, earlier := bits.Sub64(a.run, b.run, 0)
	_, less := bits.Sub64(a.digest, b.digest, earlier)
	return less
}
