package project

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func TestSchemaHasTheLoadersKeys(t *testing.T) {
	type object struct{ Properties map[string]any }
	var schema struct {
		object
		Defs map[string]object `json:"$defs"`
	}
	if err := json.Unmarshal([]byte(Schema), &schema); err != nil {
		t.Fatal(err)
	}
	schema.Defs["project"] = schema.object
	loader := map[string][]string{
		"project": projectKeys, "dataset": datasetKeys, "input": inputKeys, "timeRule": timeRuleKeys, "keyRule": keyRuleKeys,
		"member": memberKeys, "marks": markKeys, "discover": discoverKeys, "keyFile": keyFileKeys, "dataWindow": dataWindowKeys,
		"window": windowKeys, "expect": expectKeys, "url": urlKeys, "webhook": notifyKeys, "executor": executorKeys, "history": historyKeys,
		"environments": environmentsKeys, "check": checkKeys, "connection": connectionKeys,
	}
	for name, definition := range schema.Defs {
		expect(t, name, slices.Sorted(maps.Keys(definition.Properties)), slices.Sorted(slices.Values(loader[name])))
		delete(loader, name)
	}
	expect(t, "mappings that the schema lacks", len(loader), 0)
}

func TestSchemaJudgesProjects(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	for text, valid := range map[string]bool{
		fullProject:              true,
		fullFiles["more/a.yaml"]: true,
		head + "  d_${each}: {for_each: [a], path: null, env: {A: b}}\ndefaults: {path: x}\nvars: {a: 1}": true,
		head + "  d: {grian: day}":                     false,
		head + "  d: {retries: -1}":                    false,
		head + "  d: {inputs: {raw: {time: lastest}}}": false,
	} {
		var tree any
		if err := yaml.Unmarshal([]byte(text), &tree); err != nil {
			t.Fatal(err)
		}
		asJSON, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(asJSON, &tree); err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(tree); (err == nil) != valid {
			t.Errorf("%s\nshould be valid: %t; got %v", text, valid, err)
		}
	}
}

func TestTheManualCoversEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/project-file.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range slices.Concat(projectKeys, datasetKeys, inputKeys, memberKeys, dataWindowKeys, windowKeys, keyFileKeys) {
		if text := string(page); !strings.Contains(text, "`"+key+"`") && !strings.Contains(text, key+":") {
			t.Errorf("the manual does not mention %s", key)
		}
	}
	for _, block := range strings.Split(string(page), "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		load(t, example, nil)
	}
}
