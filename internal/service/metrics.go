package service

import (
	"cmp"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/tools/catalog"
)

// Metrics are a server's Prometheus metrics. No label has a value that an account or a runner
// chose.
type Metrics struct {
	registry *prometheus.Registry
	calls    *prometheus.HistogramVec
	requests *prometheus.CounterVec
	counters map[fleet.Occurrence]prometheus.Counter
}

// NewMetrics registers the metrics in a new registry.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	counter := func(name, help string) prometheus.Counter {
		return promauto.With(registry).NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &Metrics{
		registry: registry,
		counters: map[fleet.Occurrence]prometheus.Counter{
			fleet.RefusedForRoom: counter("wheelhouse_sessions_refused_total",
				"New sessions that this server refused because every runner was full."),
			fleet.SlotTaken: counter("wheelhouse_sessions_evicted_total",
				"Parked sessions that this server closed for an account below its share."),
			fleet.ProfileMoved: counter("wheelhouse_profile_moves_total",
				"Profiles that went to another runner of their pool through this server."),
			fleet.SaveFailed: counter("wheelhouse_copy_failures_total",
				"Parts of a pool's copies that this server could not store."),
		},
		calls: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name:    "wheelhouse_call_seconds",
			Help:    "Agents' calls that came to this server.",
			Buckets: prometheus.ExponentialBuckets(0.005, 3, 10),
		}, []string{"tool", "outcome"}),
		requests: promauto.With(registry).NewCounterVec(
			prometheus.CounterOpts{
				Name: "wheelhouse_http_requests_total",
				Help: "Requests to this server.",
			},
			[]string{"code"},
		),
	}
}

// Observe counts and logs a call. Neither its code nor its result is logged.
func (m *Metrics) Observe(account string, call api.Call, failed bool, took time.Duration) {
	outcome := "ok"
	if failed {
		outcome = "error"
	}
	tool := cmp.Or(call.Tool, catalog.JS)
	if tool != catalog.JS && !catalog.Has(tool) {
		tool = "unknown"
	}
	m.calls.WithLabelValues(tool, outcome).Observe(took.Seconds())
	session := call.Session.ID[:min(len(call.Session.ID), api.MaxSessionIDBytes)]
	slog.Info("call", "account", account, "session", session, "tool", tool,
		"outcome", outcome, "ms", took.Milliseconds())
}

// Count counts an occurrence.
func (m *Metrics) Count(occurrence fleet.Occurrence) { m.counters[occurrence].Inc() }

// A poolCollector gives the gauges of each pool, by which an autoscaler sizes it.
type poolCollector struct{ server *fleet.Server }

var (
	poolSessions = prometheus.NewDesc("wheelhouse_pool_sessions", "The pool's open sessions.", []string{"pool"}, nil)
	poolCapacity = prometheus.NewDesc("wheelhouse_pool_capacity",
		"How many sessions those of the pool's runners can hold that take new ones.", []string{"pool"}, nil)
	poolRunners = prometheus.NewDesc(
		"wheelhouse_pool_runners",
		"The pool's runners that are online.",
		[]string{"pool"},
		nil,
	)
)

func (poolCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- poolSessions
	descriptions <- poolCapacity
	descriptions <- poolRunners
}

func (c poolCollector) Collect(metrics chan<- prometheus.Metric) {
	for _, pool := range c.server.Pools() {
		metrics <- prometheus.MustNewConstMetric(poolSessions, prometheus.GaugeValue, float64(pool.Sessions), pool.Name)
		metrics <- prometheus.MustNewConstMetric(poolCapacity, prometheus.GaugeValue, float64(pool.Capacity), pool.Name)
		metrics <- prometheus.MustNewConstMetric(poolRunners, prometheus.GaugeValue, float64(pool.Online), pool.Name)
	}
}

func (m *Metrics) addFleetGauges(server *fleet.Server) {
	m.registry.MustRegister(poolCollector{server})
	gauge := func(name, help string, labels prometheus.Labels, of func(api.FleetRunner) int) {
		promauto.With(m.registry).NewGaugeFunc(
			prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels},
			func() (sum float64) {
				for _, r := range server.Runners() {
					sum += float64(of(r))
				}
				return sum
			},
		)
	}
	for _, state := range fleet.RunnerStates {
		gauge(
			"wheelhouse_runners",
			"The fleet's runners.",
			prometheus.Labels{"state": state},
			func(r api.FleetRunner) int {
				if r.State == state {
					return 1
				}
				return 0
			},
		)
	}
	gauge("wheelhouse_sessions", "The fleet's open sessions.", nil, func(r api.FleetRunner) int {
		return r.Sessions
	})
	gauge(
		"wheelhouse_lost_sessions",
		"Those of them whose runner is offline.",
		nil,
		func(r api.FleetRunner) int {
			if r.Online {
				return 0
			}
			return r.Sessions
		},
	)
	gauge(
		"wheelhouse_session_capacity",
		"How many sessions the runners that are online can hold.",
		nil,
		func(r api.FleetRunner) int {
			if r.Online {
				return r.MaxSessions
			}
			return 0
		},
	)
}

func (m *Metrics) countRequests(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests, next)
}

func (m *Metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}
