package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCompilersKeepTheWordsThatCcacheHasToo(t *testing.T) {
	for _, words := range []string{"-c", "-s", "-Cz", "-M 5G", "-M0", "-o max_size=1G", "-d dir -s", "--max-size x", "-X 3"} {
		assert.True(t, isForCcache(strings.Fields(words)), words)
	}
	for _, words := range []string{"-V", "-v", "--version", "-c a.cu", "-M a.cu", "-M 1.cu", "-MM", "-c -o a.o", "-dumpversion", "-c -Xptxas=-v", "-s a.o", "-shared"} {
		assert.False(t, isForCcache(strings.Fields(words)), words)
	}
}
