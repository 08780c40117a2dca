// Package cluster takes snapshots of a live cluster's objects. It only ever reads.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // as kubectl has it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/fieldtrail/fieldtrail/internal/model"
)

const (
	connectTimeout = 20 * time.Second
	// tolerableSkew is about what a Date header, in whole seconds, can tell from none.
	tolerableSkew = 2 * time.Second
)

// Kubeconfig holds kubectl's flags for choosing a cluster and a user. The zero value takes its defaults.
type Kubeconfig struct {
	Path, Context, User, As string
	AsGroups                []string
}

func (k Kubeconfig) load() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.Path
	overrides := &clientcmd.ConfigOverrides{CurrentContext: k.Context}
	overrides.Context.AuthInfo, overrides.AuthInfo.Impersonate, overrides.AuthInfo.ImpersonateGroups = k.User, k.As, k.AsGroups
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// Client reads one cluster.
type Client struct {
	kubeconfig clientcmd.ClientConfig
	catalog    discovery.CachedDiscoveryInterface
	rest       rest.Interface
	warn       func(string)
	// skew is how far the API server's clock is ahead of ours.
	skew     time.Duration
	pageSize int
	// Unlisted has what Snapshot and WithDeployers had to go on without.
	Unlisted []model.Shortfall
}

// Connect checks that the cluster answers. warn is told, in whole sentences, of
// whatever goes wrong without ending the work; it is called from several goroutines.
func Connect(ctx context.Context, flags Kubeconfig, warn func(string)) (*Client, error) {
	klog.SetLogger(logr.Discard()) // client-go also returns what it logs
	kubeconfig := flags.load()
	config, err := restConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	catalog, err := discovery.NewDiscoveryClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	api, err := rest.UnversionedRESTClientForConfigAndClient(config, transport)
	if err != nil {
		return nil, err
	}
	c := &Client{kubeconfig: kubeconfig, catalog: memory.NewMemCacheClient(catalog), rest: api, warn: warn, pageSize: 500}
	if err := c.greet(ctx, transport); err != nil {
		return nil, fmt.Errorf("cannot reach the cluster: %w; check --context and --kubeconfig, or try `kubectl version`", err)
	}
	return c, nil
}

func restConfig(kubeconfig clientcmd.ClientConfig) (*rest.Config, error) {
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		if raw, _ := kubeconfig.RawConfig(); len(raw.Contexts) > 0 {
			return nil, errors.New("the kubeconfig has no current context; give --context")
		}
		return nil, errors.New("no kubeconfig was found; set KUBECONFIG or give --kubeconfig")
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig: %w", err)
	}
	config.UserAgent = "fieldtrail"
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	config.WarningHandler = rest.NoWarnings{}
	// Listings go one page at a time, and a wait on our side would blur when they were taken.
	config.QPS = -1
	return config, nil
}

// greet also compares clocks, because snapshots are joined to writes by the API server's time.
func (c *Client) greet(ctx context.Context, transport *http.Client) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.rest.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return err
	}
	sent := time.Now()
	response, err := transport.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return errors.New("it does not accept the credentials")
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.skew = skew(sent, time.Now(), date)
		if c.skew != 0 {
			c.warn(fmt.Sprintf("This machine's clock is %s off the API server's; snapshots are dated by the server's.",
				c.skew.Abs().Round(time.Second)))
		}
	}
	return nil
}

// skew is 0 unless the server's date lies well outside the time that the request took.
func skew(sent, answered, date time.Time) time.Duration {
	if date.After(sent.Add(-tolerableSkew)) && date.Before(answered.Add(tolerableSkew)) {
		return 0
	}
	return date.Add(time.Second / 2).Sub(answered)
}

func (c *Client) now() time.Time { return time.Now().Add(c.skew).UTC().Truncate(time.Microsecond) }
