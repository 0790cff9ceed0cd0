package s3

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/partita-dev/partita/internal/store"
)

// clients makes a client for each region, at first use. They share their keys and their connections.
type clients struct {
	settings func() (aws.Config, error)
	byRegion store.Cache[string, *s3.Client]
	// regions maps a bucket's name to its region, once a server has said that it is not the default one.
	regions sync.Map
	hangUp  context.CancelFunc
}

func newClients() *clients { return newClientsWith(Access{}) }

func newClientsWith(access Access) *clients {
	lifetime, hangUp := context.WithCancel(context.Background())
	load := func() (aws.Config, error) { return loadSettings(lifetime, access) }
	return &clients{settings: sync.OnceValues(load), hangUp: hangUp}
}

// Close ends every connection.
func (c *clients) Close() error {
	c.hangUp()
	return nil
}

// of returns the client for a bucket's region, as far as that is known.
func (c *clients) of(bucket string) (*s3.Client, error) {
	settings, err := c.settings()
	if err != nil {
		return nil, err
	}
	if region, known := c.regions.Load(bucket); known {
		settings.Region = region.(string)
	}
	return c.byRegion.Get(settings.Region, func() (*s3.Client, error) {
		return s3.NewFromConfig(settings, retryUnlessBusy, suitOtherServers), nil
	})
}

func loadSettings(lifetime context.Context, access Access) (aws.Config, error) {
	settings, err := config.LoadDefaultConfig(lifetime,
		config.WithDefaultRegion("us-east-1"),
		config.WithRegion(access.Region),
		config.WithBaseEndpoint(access.Endpoint),
		config.WithCredentialsProvider(access.Keys),
		config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(newHTTPClient(lifetime)))
	if err != nil {
		return settings, fmt.Errorf("the AWS settings are unusable: %w", err)
	}
	// Unless it is frozen, each client makes a copy with connections of its own.
	if buildable, ok := settings.HTTPClient.(*awshttp.BuildableClient); ok {
		settings.HTTPClient = buildable.Freeze()
	}
	return settings, nil
}

// retryUnlessBusy leaves a busy server to bucket.call, since the SDK would give up on it within seconds.
func retryUnlessBusy(o *s3.Options) { o.Retryer = unlessBusy{o.Retryer} }

type unlessBusy struct{ aws.Retryer }

func (r unlessBusy) IsErrorRetryable(err error) bool {
	return !isBusy(err) && r.Retryer.IsErrorRetryable(err)
}

// newHTTPClient returns a client whose connections end with a context. The SDK's has no way to close them.
func newHTTPClient(lifetime context.Context) *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		dial := t.DialContext
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return connection{conn, context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
		}
	})
}

type connection struct {
	net.Conn
	forget func() bool
}

func (c connection) Close() error {
	c.forget()
	return c.Conn.Close()
}

// suitOtherServers does without what only AWS is sure to have: a host name for each bucket, and the newer checksums.
func suitOtherServers(o *s3.Options) {
	if o.BaseEndpoint == nil {
		return
	}
	o.UsePathStyle = true
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	o.HTTPSignerV4 = encodingUnsigned{o.HTTPSignerV4}
}

// encodingUnsigned leaves Accept-Encoding out of signatures, since Google Cloud Storage rewrites it before it checks them.
type encodingUnsigned struct{ s3.HTTPSignerV4 }

func (s encodingUnsigned) SignHTTP(ctx context.Context, keys aws.Credentials, request *http.Request,
	payloadHash, service, region string, at time.Time, options ...func(*v4.SignerOptions),
) error {
	const header = "Accept-Encoding"
	if encodings, found := request.Header[header]; found {
		delete(request.Header, header)
		defer func() { request.Header[header] = encodings }()
	}
	return s.HTTPSignerV4.SignHTTP(ctx, keys, request, payloadHash, service, region, at, options...)
}
