// Package servers starts, for tests, the servers that a shared cache or an
// executor can be. Each listens on loopback only and ends with its test.
// The script .ci/servers installs the real ones.
package servers

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// A Store is one kind of shared cache.
type Store struct {
	Name  string
	Start func(testing.TB) (url string) // the URL holds all that a client needs
}

// Stores returns every kind of shared cache.
func Stores() []Store {
	return []Store{
		{"grpc", func(t testing.TB) string { grpc, _ := BazelRemote(t); return "grpc://" + grpc }},
		{"http", func(t testing.TB) string { _, http := BazelRemote(t); return "http://" + http }},
		{"redis", func(t testing.TB) string { return "redis://" + Valkey(t) }},
		{"s3", func(t testing.TB) string {
			return "s3://" + S3Key + ":" + S3Secret + "@" + S3Bucket + "/ci?endpoint=http://" + SeaweedFS(t)
		}},
		{"file", func(t testing.TB) string { return "file://" + t.TempDir() }},
	}
}

// BazelRemote starts bazel-remote with extra flags, and returns its two addresses.
func BazelRemote(t testing.TB, flags ...string) (grpc, http string) {
	p := freePorts(t, 2)
	grpc, http = loopback(p[0]), loopback(p[1])
	start(t, installed("bazel-remote"), append([]string{
		"--dir", t.TempDir(), "--max_size", "1", "--grpc_address", grpc, "--http_address", http,
	}, flags...), func() bool { return listens(grpc) && listens(http) })
	return grpc, http
}

// BazelWorker starts Bazel's executor with room for so many actions at once, and returns its address.
func BazelWorker(t testing.TB, jobs int) (address string) {
	port := freePorts(t, 1)[0]
	start(t, "java", BazelWorkerArgs(port, t.TempDir(), jobs), func() bool { return listens(loopback(port)) })
	return loopback(port)
}

// BazelWorkerArgs returns those with which java runs it. ".ci/tools bazel-worker" has made it listen on loopback.
func BazelWorkerArgs(port, dir string, jobs int) []string {
	return []string{
		"-Xmx1g", "-Dio.bazel.EnableJni=0", "--add-opens", "java.base/java.lang=ALL-UNNAMED", "--add-opens", "java.base/java.nio=ALL-UNNAMED",
		"-cp", toolbox.Path("bazel-worker/classes") + ":" + toolbox.Path("bazel-worker/usr/share/bazel/A-server.jar"),
		"com.google.devtools.build.remote.worker.RemoteWorker", "--listen_port=" + port, "--jobs=" + strconv.Itoa(jobs), "--work_path=" + dir + "/work", "--cas_path=" + dir,
	}
}

// Distccd starts distcc's server, and returns its address and the file in which it notes each job.
func Distccd(t testing.TB) (address, log string) {
	port, log := freePorts(t, 1)[0], filepath.Join(t.TempDir(), "jobs")
	require.NoError(t, errors.Join(os.WriteFile(log, nil, 0o666), os.Chmod(log, 0o666), os.Chmod(filepath.Dir(filepath.Dir(log)), 0o755))) // it does not stay root
	start(t, "distccd", []string{
		"--daemon", "--no-detach", "--no-fork", "--listen", "127.0.0.1", "--allow", "127.0.0.1", "--port", port, "--log-file", log, "--log-level", "info",
	}, func() bool { return listens(loopback(port)) })
	return loopback(port), log
}

// Valkey starts Valkey with extra flags, and returns its address. With a TLS
// certificate among the flags, it speaks only TLS.
func Valkey(t testing.TB, flags ...string) (address string) {
	port := freePorts(t, 1)[0]
	args := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir()}
	for _, flag := range flags {
		if flag == "--tls-cert-file" {
			args = append(args, "--port", "0", "--tls-port", port)
		}
	}
	start(t, installed("valkey-server"), append(args, flags...), func() bool { return listens(loopback(port)) })
	return loopback(port)
}

// The only account and bucket of SeaweedFS.
const (
	S3Key    = "tester"
	S3Secret = "s3-test-secret"
	S3Bucket = "cache"
	S3Domain = "s3.test" // under which it takes virtual-hosted addresses
)

// SeaweedFS starts an S3 server, and returns its address.
func SeaweedFS(t testing.TB) (address string) {
	dir := t.TempDir()
	accounts := filepath.Join(dir, "s3.json")
	require.NoError(t, os.WriteFile(accounts, []byte(`{"identities": [{"name": "tester", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "`+S3Key+`", "secretKey": "`+S3Secret+`"}]}]}`), 0o600))
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=1MiB",
		"-s3", "-s3.port.iceberg=0", "-s3.config=" + accounts, "-s3.domainName=" + S3Domain,
	}
	p := freePorts(t, 8)
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+p[2*i], "-"+part+".port.grpc="+p[2*i+1])
	}
	t.Cleanup(func() { // it names its Unix sockets after its ports
		for _, port := range p {
			sockets, _ := filepath.Glob("/tmp/seaweedfs-*-" + port + ".sock")
			for _, socket := range sockets {
				_ = os.Remove(socket)
			}
		}
	})
	address = loopback(p[0])
	client := s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + address), UsePathStyle: true, Region: "us-east-1", Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider(S3Key, S3Secret, ""),
	})
	start(t, installed("weed"), args, func() bool {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String(S3Bucket)})
		return err == nil
	})
	// Once it has a volume, a new server stalls writes until it is 15 s old.
	for _, key := range []string{"makes a volume", "waits"} {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{
			Bucket: aws.String(S3Bucket), Key: &key, Body: bytes.NewReader(make([]byte, 1<<20)),
		})
		require.NoError(t, err)
	}
	return address
}

// Refused returns an address that refuses connections, and that nobody else can take.
func Refused(t testing.TB) (address string) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = syscall.Close(fd) })
	require.NoError(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(fd)
	require.NoError(t, err)
	return loopback(strconv.Itoa(bound.(*syscall.SockaddrInet4).Port))
}

// Silent returns an address that takes connections and never answers.
func Silent(t testing.TB) (address string) {
	return listen(t).Addr().String()
}

// Delayed returns an address that leads to another, and holds back every answer for delay.
func Delayed(t testing.TB, address string, delay time.Duration) string {
	l := listen(t)
	relay := func(to, from net.Conn, delay time.Duration) {
		defer to.Close()
		for buf := make([]byte, 64<<10); ; {
			n, err := from.Read(buf)
			time.Sleep(delay)
			if _, failed := to.Write(buf[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			if server, err := net.Dial("tcp", address); err == nil {
				go relay(server, client, 0)
				go relay(client, server, delay)
			}
		}
	}()
	return l.Addr().String()
}

func installed(program string) string { return toolbox.Path("servers", "bin", program) }

func start(t testing.TB, program string, args []string, ready func() bool) {
	toolbox.SkipIfShort(t)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Dir(log.Name()), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // also when the tests crash
	require.NoError(t, cmd.Start(), ".ci/tools installs it")
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }()
	t.Cleanup(func() { _ = cmd.Process.Kill(); <-exited })

	for limit := time.After(2 * time.Minute); !ready(); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-limit:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", program, output)
	}
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", loopback("0"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func freePorts(t testing.TB, n int) (ports []string) {
	for range n {
		l := listen(t)
		defer l.Close()
		ports = append(ports, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func loopback(port string) string { return "127.0.0.1:" + port }

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}
