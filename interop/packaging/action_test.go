package packaging

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Login string `json:"login"`
	} `json:"user"`
}

// A pullRequest is the part of GitHub's API that the action uses.
type pullRequest struct {
	mu       sync.Mutex
	comments []comment
}

const bot = "github-actions[bot]"

func (p *pullRequest) add(login, body string) {
	added := comment{ID: len(p.comments), Body: body}
	added.User.Login = login
	p.comments = append(p.comments, added)
}

func (p *pullRequest) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var sent comment
	_ = json.NewDecoder(r.Body).Decode(&sent) // A GET has no body.
	route := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/repos/shop/deploy/issues/")
	edited, isEdit := strings.CutPrefix(route, "PATCH comments/")
	switch {
	case r.Header.Get("Authorization") != "Bearer the-token":
		w.WriteHeader(http.StatusUnauthorized)
	case route == "GET 7/comments":
		page, _ := strconv.Atoi(r.FormValue("page"))
		first := min((page-1)*100, len(p.comments))
		_ = json.NewEncoder(w).Encode(append([]comment{}, p.comments[first:min(first+100, len(p.comments))]...))
	case route == "POST 7/comments":
		p.add(bot, sent.Body)
	case isEdit:
		id, _ := strconv.Atoi(edited)
		p.comments[id].Body = sent.Body
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// runAction runs the step as action.yml has it, and returns its exit status.
func runAction(u *user, api string, inputs map[string]string) int {
	action := fixture.Map(string(fixture.File("action.yml")))
	values := map[string]string{"${{ github.event.pull_request.number }}": "7"}
	for name := range jsonvalue.MapAt(action, "inputs") {
		values["${{ inputs."+name+" }}"] = cmp.Or(inputs[name], jsonvalue.TextAt(action, "inputs", name, "default"))
	}
	step := jsonvalue.ListAt(action, "runs", "steps")[0]
	require.NotContains(u, jsonvalue.TextAt(step, "run"), "${{", "inputs must reach the shell only as variables")
	u.env = append(u.env, "GITHUB_ACTION_PATH="+fixture.Path("."), "GITHUB_API_URL="+api,
		"GITHUB_REPOSITORY=shop/deploy", "GITHUB_OUTPUT=output", "GITHUB_STEP_SUMMARY=summary")
	for name, expression := range jsonvalue.MapAt(step, "env") {
		u.env = append(u.env, name+"="+values[expression.(string)])
	}
	output, status := u.run(jsonvalue.TextAt(step, "run"))
	u.Log(output)
	return status
}

func TestTheActionKeepsOneComment(t *testing.T) {
	u := newUser(t)
	u.addToPath(releaseTools(t))
	pull := &pullRequest{}
	const planted = "<!-- ssa-sim plan: default -->\nnot the action's"
	for range 150 {
		pull.add("reviewer", planted)
	}
	api := httptest.NewServer(pull)
	defer api.Close()
	plan := func(id, args string) int {
		return runAction(u, api.URL, map[string]string{"token": "the-token", "id": id, "args": args})
	}
	const upgrade = "--exit-code --live examples/shop/cluster.yaml -- helm upgrade shop examples/shop/chart -n shop"

	require.Equal(t, 1, plan("", upgrade))
	require.Contains(t, pull.comments[150].Body, "tcpSocket")

	require.Zero(t, plan("", upgrade+"\n--set readinessProbe=null --set 'image=shop:$(touch expanded)'"))
	require.Contains(t, pull.comments[150].Body, "shop:$(touch expanded)")
	require.NoFileExists(t, filepath.Join(u.home, "expanded"))
	require.Equal(t, "status=1\nstatus=3\n", u.must("cat output"))

	require.Equal(t, 2, plan("", "-f missing.yaml"))
	require.Contains(t, pull.comments[150].Body, "The plan is incomplete")
	require.Len(t, pull.comments, 151)
	require.Equal(t, planted, pull.comments[0].Body)

	require.Equal(t, 1, plan("staging", upgrade))
	require.Len(t, pull.comments, 152)

	const passing = upgrade + " \\\n  --set readinessProbe=null"
	require.Zero(t, runAction(u, api.URL, map[string]string{"token": "of-a-fork", "args": passing}))
	require.Equal(t, 1, runAction(u, api.URL, map[string]string{"token": "of-a-fork", "args": upgrade}))
	require.Equal(t, 2, plan("", "-f 'unclosed"))
	require.Contains(t, pull.comments[150].Body, "The plan is incomplete")
}
