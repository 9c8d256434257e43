package apihttp

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStreamLastsUntilItsBodyIsClosed(t *testing.T) {
	ended := make(chan struct{})
	client := http.Client{Transport: InProcess{http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(ended)
		_, _ = io.Copy(w, r.Body)
		w.(http.Flusher).Flush()
		_, _ = io.WriteString(w, " later\n")
		<-r.Context().Done()
	})}}
	response, err := client.Post("http://test.invalid", "text/plain", strings.NewReader("first"))
	require.NoError(t, err)
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(t, errors.Join(err, response.Body.Close()))
	assert.Equal(t, "200 OK: first later\n", response.Status+": "+line)
	<-ended
}
