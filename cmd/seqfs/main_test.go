package main

import (
	"testing"

	"seqfs/internal/seqtest"
)

func TestMain(m *testing.M) { seqtest.Main(m) }
