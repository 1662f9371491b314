package bed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
)

// javaClient talks to a JVM that runs a service's own client; Client.java has the
// protocol. The JVM ends when the test process does, as its input closes.
type javaClient struct {
	requests io.Writer
	replies  *bufio.Reader
}

var (
	javaMu      sync.Mutex
	javaClients = map[string]*javaClient{} // by service
)

func (s *Service) tool(name string, args ...string) string {
	s.t.Helper()
	javaMu.Lock()
	defer javaMu.Unlock()
	if javaClients[s.name] == nil {
		client, err := startJava(s)
		if err != nil {
			s.t.Fatalf("%s: start the Java client: %v", s.name, err)
		}
		javaClients[s.name] = client
	}
	out, err := javaClients[s.name].run(append([]string{name}, args...))
	if err != nil {
		s.t.Fatalf("%s: %s %.500s: %v", s.name, name, strings.Join(args, " "), err)
	}
	return out
}

func startJava(s *Service) (*javaClient, error) {
	cmd := s.command("serve")
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &javaClient{requests, bufio.NewReader(replies)}, cmd.Start()
}

func (j *javaClient) run(words []string) (string, error) {
	if _, err := fmt.Fprintln(j.requests, strings.Join(words, "\x00")); err != nil {
		return "", err
	}
	var status, outSize, errSize int
	if _, err := fmt.Fscanln(j.replies, &status, &outSize, &errSize); err != nil {
		return "", err
	}
	reply := make([]byte, outSize+errSize)
	if _, err := io.ReadFull(j.replies, reply); err != nil {
		return "", err
	}
	if status != 0 {
		return "", fmt.Errorf("exit status %d: %s", status, reply[outSize:])
	}
	return string(reply[:outSize]), nil
}
