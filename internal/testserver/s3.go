package testserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// What an S3 server knows from the start.
const (
	S3Bucket    = "lake"
	S3AccessKey = "test-access-key"
	S3SecretKey = "test-secret-key-91c2"
	// S3ReaderKey goes with S3SecretKey too, and may only read.
	S3ReaderKey = "test-reader-key"
)

// S3 is SeaweedFS, with the one bucket S3Bucket.
type S3 struct {
	*Server
	Endpoint string
	// Catalog is the address of its Iceberg REST catalog, if it was started with one.
	Catalog string
	client  *s3.Client
}

// StartS3 starts a server whose bucket is empty.
func StartS3(t testing.TB) *S3 {
	t.Helper()
	return startS3(t, false)
}

// StartCatalog starts a server that also has an Iceberg REST catalog, which keeps its tables in the bucket "warehouse".
func StartCatalog(t testing.TB) *S3 {
	t.Helper()
	return startS3(t, true)
}

func startS3(t testing.TB, withCatalog bool) *S3 {
	t.Helper()
	weed := find(t, "weed", "micromamba install -c conda-forge seaweedfs")
	s, ports := newServer(t), freePorts(t, 9)
	catalogPort := "0"
	if withCatalog {
		catalogPort = ports[8]
	}
	identities := fmt.Sprintf(`{"identities": [
		{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]},
		{"name": "reader", "credentials": [{"accessKey": %q, "secretKey": %[2]q}], "actions": ["Read", "List"]}]}`, S3AccessKey, S3SecretKey, S3ReaderKey)
	if err := os.WriteFile(filepath.Join(s.dir, "s3.json"), []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	s.command = []string{weed, "server", "-dir=" + s.dir, "-ip=" + loopback, "-ip.bind=" + loopback, "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=" + catalogPort,
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"}
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		s.command = append(s.command, fmt.Sprintf("-%s.port=%s", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%s", service, ports[2*i+1]))
	}
	s.volatile = "m" + ports[2] // with its old Raft state, the master takes half a minute to elect itself
	server := &S3{Server: s, Endpoint: "http://" + loopback + ":" + ports[0]}
	server.client = s3.New(s3.Options{
		BaseEndpoint:     &server.Endpoint,
		Region:           "us-east-1",
		UsePathStyle:     true,
		Credentials:      credentials.NewStaticCredentialsProvider(S3AccessKey, S3SecretKey, ""),
		RetryMaxAttempts: 1,
	})
	s.ready = func(ctx context.Context) error {
		bucket, key := aws.String(S3Bucket), aws.String("ready")
		_, _ = server.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket}) // after a restart it is there
		err := server.put(ctx, *key, "x")
		if err == nil {
			_, err = server.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: key})
		}
		if err == nil && withCatalog {
			err = server.catalogAnswers(ctx)
		}
		return err
	}
	if withCatalog {
		server.Catalog = "http://" + loopback + ":" + catalogPort
	}
	s.Restart()
	if withCatalog {
		shell := s.prepare(t.Context(), weed, "shell", fmt.Sprintf("-master=%s:%s.%s", loopback, ports[2], ports[3]))
		shell.Stdin = strings.NewReader("s3tables.bucket -create -name warehouse -account 000000000000\n")
		said, err := shell.CombinedOutput()
		if err != nil || !strings.Contains(string(said), "bucket/warehouse") {
			t.Fatalf("the catalog has no bucket: %v\n%s", err, said)
		}
	}
	return server
}

func (s *S3) catalogAnswers(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.Catalog+"/v1/config", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// S3Env returns the settings, as NAME=VALUE, that send an AWS client to an endpoint and nowhere else.
func S3Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ENDPOINT_URL_S3=" + endpoint, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=" + S3AccessKey, "AWS_SECRET_ACCESS_KEY=" + S3SecretKey, "AWS_SESSION_TOKEN=", "AWS_PROFILE=",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// UseS3 puts S3Env in the test's own environment.
func UseS3(t testing.TB, endpoint string) {
	for _, setting := range S3Env(endpoint) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// Put writes an object. It is safe for concurrent use.
func (s *S3) Put(key, content string) {
	if err := s.put(s.t.Context(), key, content); err != nil {
		s.t.Error(err)
	}
}

func (s *S3) put(ctx context.Context, key, content string) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(S3Bucket), Key: &key, Body: strings.NewReader(content)})
	return err
}

// Get reads an object.
func (s *S3) Get(key string) string {
	s.t.Helper()
	answer, err := s.client.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: aws.String(S3Bucket), Key: &key})
	if err != nil {
		s.t.Fatal(err)
	}
	content, err := io.ReadAll(answer.Body)
	if err := errors.Join(err, answer.Body.Close()); err != nil {
		s.t.Fatal(err)
	}
	return string(content)
}

// Keys lists the objects under a prefix, less the markers of folders.
func (s *S3) Keys(prefix string) (keys []string) {
	s.t.Helper()
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: aws.String(S3Bucket), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(s.t.Context())
		if err != nil {
			s.t.Fatal(err)
		}
		for _, object := range page.Contents {
			if !strings.HasSuffix(*object.Key, "/") {
				keys = append(keys, *object.Key)
			}
		}
	}
	slices.Sort(keys)
	return keys
}
