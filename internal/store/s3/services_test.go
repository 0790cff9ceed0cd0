package s3_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/partita-dev/partita/internal/fault"
	"github.com/partita-dev/partita/internal/store"
	"github.com/partita-dev/partita/internal/store/s3"
	"github.com/partita-dev/partita/internal/store/storetest"
	"github.com/partita-dev/partita/internal/testserver"
)

type intercept = func(http.ResponseWriter, *http.Request) bool

// lake is a folder of its own on a server that behaves as some real service does.
type lake struct {
	*storetest.Fixture
	server *testserver.S3
	folder string
}

func (l lake) through(behave intercept) *testserver.S3Proxy {
	proxy := l.server.Proxy(behave)
	testserver.UseS3(l, proxy.URL)
	return proxy
}

func (l lake) declareOutput(bucket string) {
	l.Declare(fmt.Sprintf(`grain: day, path: "s3://%s/%s/dt={date}", marker: _SUCCESS, run: x`, bucket, l.folder), "")
}

// publish makes some files the partition of a day in March.
func (l lake) publish(day int, files map[string]string) error {
	_, s := l.Open()
	writer := s.(store.Stager)
	target := store.Target{Slice: store.Slice{Periods: l.March(day, day)}, Attempt: store.Attempt{Owner: "me", Serial: 1}}
	outputs, err := writer.Stage(target)
	l.Must(err)
	for name, content := range files {
		l.Must(os.WriteFile(filepath.Join(outputs[0].Path, name), []byte(content), 0o666))
	}
	if err = writer.Seal(l.Context(), target); err == nil {
		_, err = writer.Publish(l.Context(), target, func() error { return nil })
	}
	return errors.Join(err, writer.Discard(l.Context(), target))
}

// replaceAndRead builds March 1 twice, and expects only the second build's files.
func (l lake) replaceAndRead() {
	l.Helper()
	l.Must(l.publish(1, map[string]string{"a.csv": "n\n1\n", "b.csv": "n\n2\n"}))
	l.Must(l.publish(1, map[string]string{"a.csv": "n\n30\n", "c.csv": "n\n400\n"}))
	l.expectSum("430")
	if keys := l.server.Keys(l.folder + "/"); len(keys) != 3 {
		l.Errorf("want two files and a marker, got %v", keys)
	}
}

func (l lake) expectSum(want string) {
	l.Helper()
	if got := l.Query(store.Selection{Slices: []store.Slice{{Periods: l.March(1, 1)}}}, "sum(n)"); got != want {
		l.Errorf("the sum is %s, want %s", got, want)
	}
}

// redirectToLake sends a request for any bucket to the server's only one.
func redirectToLake(r *http.Request) {
	bucket, _, _ := strings.Cut(r.URL.Path[1:], "/")
	rename := func(text string) string { return strings.Replace(text, bucket, testserver.S3Bucket, 1) }
	r.URL.Path, r.URL.RawPath = rename(r.URL.Path), rename(r.URL.RawPath)
	if source := r.Header.Get("X-Amz-Copy-Source"); source != "" {
		r.Header.Set("X-Amz-Copy-Source", rename(source))
	}
	r.Header.Del("Authorization")
	keys := aws.Credentials{AccessKeyID: testserver.S3AccessKey, SecretAccessKey: testserver.S3SecretKey}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	_ = signer.SignHTTP(r.Context(), keys, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", time.Now())
}

func listedPrefix(r *http.Request) (prefix string, isListing bool) {
	return r.URL.Query().Get("prefix"), r.URL.Query().Has("list-type")
}

func TestAsRealServicesBehave(t *testing.T) {
	server := testserver.StartS3(t)
	tests := map[string]func(*testing.T, lake){
		"throttled": throttled, "busy": busyForGood, "regions": twoRegions, "rights": rightsToAPrefix,
		"directory": directoryBucket, "google": googleCloudStorage, "names": oddNames, "large": largeFiles,
		"connections": connectionsEnd,
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { test(t, lake{storetest.New(t), server, name}) })
	}
}

func throttled(_ *testing.T, l lake) {
	var requests, copies atomic.Int64
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-Amz-Copy-Source") != "" && copies.Add(1) <= 8 {
			return testserver.RefuseS3(w, http.StatusOK, "SlowDown")
		}
		return requests.Add(1)%3 == 0 && testserver.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
	})
	l.declareOutput("lake")
	l.replaceAndRead()
}

func busyForGood(t *testing.T, l lake) {
	t.Setenv("PARTITA_STORE_TIMEOUT", "1s")
	l.through(func(w http.ResponseWriter, _ *http.Request) bool {
		return testserver.RefuseS3(w, http.StatusServiceUnavailable, "SlowDown")
	})
	l.declareOutput("lake")
	l.Refusal("SlowDown", "busy")
}

func twoRegions(t *testing.T, l lake) {
	var redirects atomic.Int64
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		region := "us-east-1"
		if strings.HasPrefix(r.URL.Path, "/paris") {
			region = "eu-west-3"
		}
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
			redirectToLake(r)
			return false
		}
		redirects.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", region)
		return testserver.RefuseS3(w, http.StatusMovedPermanently, "PermanentRedirect")
	})
	l.declareOutput("paris")
	l.replaceAndRead()

	l.Declare(`grain: day, path: "s3://paris/regions/dt={date}"}
  near: {grain: day, path: "s3://lake/regions/dt={date}"`, "")
	stores, far := l.Open()
	near, err := stores.Store("near")
	l.Must(err)
	redirects.Store(0)
	for _, s := range []store.Store{far, near, far, near} {
		if found, err := l.Scan(s); err != nil || len(found) != 1 {
			t.Errorf("found %v, %v", found, err)
		}
	}
	if redirects.Load() != 1 {
		t.Errorf("%d redirects, want one for the far bucket", redirects.Load())
	}
}

func rightsToAPrefix(t *testing.T, l lake) {
	l.folder += "/data" // where an Iceberg table has its files
	var readOnly atomic.Bool
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		key, isListing := listedPrefix(r)
		if !isListing {
			key = strings.TrimPrefix(r.URL.Path, "/lake/")
		}
		allowed := strings.HasPrefix(key, l.folder+"/") && (r.Method == http.MethodGet || !readOnly.Load())
		return !allowed && testserver.RefuseS3(w, http.StatusForbidden, "AccessDenied")
	})
	l.declareOutput("lake")
	l.replaceAndRead()
	l.Declare(`grain: day, path: "s3://lake/rights/data/dt={date}"`, "")
	l.Expect("2024-03-01")
	l.Declare(`grain: day, path: "s3://lake/rights/other/dt={date}"`, "")
	l.Refusal("AccessDenied")

	l.Declare(`path: "s3://lake/rights/data"`, "")
	if got := l.Query(store.Selection{Slices: []store.Slice{store.Single(nil, 0)}}, "sum(n)"); got != "430" {
		t.Errorf("the whole folder sums to %s", got)
	}

	l.server.Put(l.folder+"/.partita-dead-1-0/a.csv", "")
	readOnly.Store(true)
	l.declareOutput("lake")
	_, s := l.Open()
	l.Must(s.(store.Writer).Recover(t.Context(), "dead"))
	l.Mentions(strings.Join(l.Warnings, "\n"), "may not remove")
}

func directoryBucket(t *testing.T, l lake) {
	t.Setenv("AWS_S3_DISABLE_EXPRESS_SESSION_AUTH", "true")
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		if prefix, _ := listedPrefix(r); prefix != "" && !strings.HasSuffix(prefix, "/") {
			return testserver.RefuseS3(w, http.StatusBadRequest, "InvalidRequest")
		}
		redirectToLake(r)
		return false
	})
	const bucket = "lake--use1-az4--x-s3"
	l.declareOutput(bucket)
	l.replaceAndRead()

	// Many folders, and a file among them.
	for hour := range 48 {
		l.server.Put(fmt.Sprintf("hours/2024-03-%02dT%02d/a.csv", 1+hour/24, hour%24), "")
	}
	l.server.Put("hours/2024-03-03T00", "")
	signatures := map[string]map[string]uint64{}
	for _, name := range []string{bucket, "lake"} {
		l.Declare(`grain: hour, path: "s3://`+name+`/hours/{date}T{hour}"`, "")
		if name == "lake" {
			testserver.UseS3(t, l.server.Endpoint)
		}
		_, s := l.Open()
		var err error
		signatures[name], err = l.Scan(s)
		l.Must(err)
	}
	if len(signatures[bucket]) != 49 || fmt.Sprint(signatures[bucket]) != fmt.Sprint(signatures["lake"]) {
		t.Errorf("the two kinds of bucket show %v", signatures)
	}
}

func googleCloudStorage(_ *testing.T, l lake) {
	l.through(func(_ http.ResponseWriter, r *http.Request) bool {
		r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gfe")
		return false
	})
	l.declareOutput("lake")
	l.replaceAndRead()
}

func oddNames(t *testing.T, l lake) {
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		if _, isListing := listedPrefix(r); isListing && r.URL.Query().Get("encoding-type") != "url" {
			_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>&#x1;</Key></Contents></ListBucketResult>")
			return true
		}
		return false
	})
	names := []string{"a b.csv", "a+b.csv", "a%20b.csv", "a%2Fb.csv", "50%.csv", "bell\a.csv", "cr\r.csv", "é&<?#.csv"}
	files := map[string]string{}
	for _, name := range names {
		files[name] = "n\n1\n"
	}
	l.declareOutput("lake")
	l.Must(l.publish(1, files))
	l.expectSum(fmt.Sprint(len(names)))
	if err := l.publish(1, map[string]string{"\xff.csv": "n\n1\n"}); fault.KindOf(err) != fault.Unmet {
		t.Errorf("a name that is not UTF-8 gave %v", err)
	}
	l.replaceAndRead()
}

func largeFiles(t *testing.T, l lake) {
	const limit = 5 << 20 // the smallest part that S3 takes
	s3.LimitRequests(t, limit)
	var refuseParts, aborted atomic.Bool
	l.through(func(w http.ResponseWriter, r *http.Request) bool {
		inParts := r.URL.Query().Has("uploadId")
		copiesWhole := strings.HasSuffix(r.Header.Get("X-Amz-Copy-Source"), "large") && !inParts
		if r.ContentLength > limit || copiesWhole {
			return testserver.RefuseS3(w, http.StatusBadRequest, "EntityTooLarge")
		}
		if inParts && r.Method == http.MethodDelete {
			aborted.Store(true)
			return false
		}
		return inParts && refuseParts.Load() && testserver.RefuseS3(w, http.StatusBadRequest, "InvalidPart")
	})
	content := make([]byte, 2*limit+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	l.declareOutput("lake")
	l.Must(l.publish(1, map[string]string{"large": string(content)}))
	_, s := l.Open()
	where, err := s.(store.Keeper).SetAside(t.Context(), nil, l.March(1, 1).Lo)
	l.Must(err)

	refuseParts.Store(true)
	slices.Reverse(content)
	if err := l.publish(1, map[string]string{"large": string(content)}); err == nil || !aborted.Load() {
		t.Errorf("a refused part gave %v; aborted: %v", err, aborted.Load())
	}
	slices.Reverse(content)
	for _, folder := range []string{l.folder + "/dt=2024-03-01", strings.TrimPrefix(where, "s3://lake/")} {
		if l.server.Get(folder+"/large") != string(content) {
			t.Errorf("%s does not hold what was written", folder)
		}
	}
}

func connectionsEnd(t *testing.T, l lake) {
	proxy := l.through(func(http.ResponseWriter, *http.Request) bool { return false })
	l.declareOutput("lake")
	for range 10 {
		stores := store.NewSet(l.Project, nil)
		s, err := stores.Store("d")
		l.Must(err)
		_, err = l.Scan(s)
		l.Must(errors.Join(err, stores.Close()))
	}
	for deadline := time.Now().Add(20 * time.Second); proxy.Connections.Load() > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d connections are still open", proxy.Connections.Load())
		}
	}
}
