package modules

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScan(t *testing.T) {
	for text, want := range map[string]Unit{
		"\ufeffexport  module a.b;\r\nimport c;\r\n":           {Exports: "a.b", Imports: []string{"c"}},
		"module;\n# 1 \"h\"\nmodule a : p;\nexport import :q;": {Exports: "a:p", Imports: []string{"a:q"}},
		"module a [[x]];\nmodule :private;":                    {Imports: []string{"a"}},
		"import \"./h.h\" [[__translated]];":                   {Unnamed: true},
		"import <vector>;":                                     {Unnamed: true},
		"import caf\\U000000e9;":                               {Unnamed: true},
		"py::module m;\nint import;\nimport (x);\nmodule = 1;": {},
	} {
		assert.Equal(t, want, Scan([]byte(text), false), text)
	}
	assert.Equal(t, Unit{Exports: "a", Imports: []string{"b", "c"}}, Scan([]byte("export module a; import\n# 9 \"f\"\nb; __preprocessed_import c;"), true))
	assert.Contains(t, Scan([]byte("module a; import :p; struct S { module x; };"), true).Imports, "a:p")
}
