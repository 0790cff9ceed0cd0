package store

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// PathIdentity is a Kind.Identity for paths. It leaves a relative one relative, so that a project
// keeps its records when its folder moves. One in S3 is told apart by its endpoint too.
func PathIdentity(s Settings, getenv func(string) (string, bool)) string {
	if !strings.HasPrefix(s.Location, "s3://") {
		return path.Clean(s.Location)
	}
	location := strings.TrimRight(s.Location, "/")
	for _, name := range []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"} {
		endpoint, _ := getenv(name)
		if endpoint != "" {
			return location + " at " + withoutSecrets(endpoint)
		}
	}
	return location
}

// ConnectionIdentity is a Kind.Identity for a name on a connection.
func ConnectionIdentity(s Settings, _ func(string) (string, bool)) string {
	return s.Location + " at " + withoutSecrets(s.Connection)
}

// placeParameters are the connection parameters that say where the data is.
var placeParameters = []string{"host", "port", "dbname", "service", "search_path", "options"}

// withoutSecrets keeps only the parts of an address that tell one place from another.
func withoutSecrets(address string) string {
	place, parameters := "", strings.Fields(address)
	if scheme, rest, isURL := strings.Cut(address, "://"); isURL {
		if u, err := url.Parse(address); err == nil {
			place, parameters = u.Host+strings.TrimRight(u.Path, "/"), strings.Split(u.RawQuery, "&")
		} else {
			place, _, _ = strings.Cut(rest[strings.LastIndexByte(rest, '@')+1:], "?")
			parameters = nil
		}
		place = strings.Replace(scheme, "postgresql", "postgres", 1) + "://" + place
	} else if file, _, _ := strings.Cut(address, "?"); !strings.Contains(file, "=") {
		return file
	}
	slices.Sort(parameters)
	for _, parameter := range parameters {
		if name, _, _ := strings.Cut(parameter, "="); slices.Contains(placeParameters, name) {
			place += " " + parameter
		}
	}
	return strings.TrimSpace(place)
}
