package examples

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheGoTestExampleIsTheSameEverywhere(t *testing.T) {
	example := read(t, "gotest/lock_test.go")
	if !strings.Contains(read(t, "../docs/how-to/test-a-go-lock.md"), example) {
		t.Error("docs/how-to/test-a-go-lock.md does not show it as it is")
	}
	lock := example[strings.Index(example, "// unlock"):strings.Index(example, "\nfunc Test")]
	if !strings.Contains(read(t, "ownmain/lock.go"), lock) {
		t.Error("ownmain/lock.go has another lock")
	}
}

func TestTheDocsShowTheScheduleAsItIs(t *testing.T) {
	if !strings.Contains(read(t, "../docs/reference/schedules.md"), read(t, "schedules/late-release.yaml")) {
		t.Error("docs/reference/schedules.md has another")
	}
}

func TestTheGoTestExampleLinksNoDockerClientGonumOrYAML(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "./gotest").CombinedOutput()
	if err != nil || !strings.Contains(string(packages), "lockbench/bench\n") {
		t.Fatalf("go list: %v\n%s", err, packages)
	}
	if heavy := regexp.MustCompile(`(?m)^.*(docker|moby|testcontainers|gonum|yaml).*$`).FindAllString(string(packages), -1); heavy != nil {
		t.Errorf("it links %v", heavy)
	}
}
