package command

import (
	"cmp"
	"errors"
	"os"

	"github.com/warpcc/warpcc/driver/inputs/modules"
)

// UsesMapper reports whether a plain command switches gcc's modules on.
func (c Command) UsesMapper() bool { return c.Inv.Has("fmodules-ts") || c.Inv.Has("fmodules") }

// Mapper returns that of such a command.
func (c Command) Mapper() (modules.Mapper, error) {
	if c.Env.Get(modules.MapperVariable) != "" {
		return modules.Mapper{}, errors.New("the variable " + modules.MapperVariable)
	}
	path, _ := c.Inv.Last("fmodule-mapper")
	return modules.ReadMapper(path)
}

// WithModuleFile returns a plain command with the file to which it writes a module's interface, if it does.
// gcc names that after a line of the source, which is guessed here, and confirmed before a result is stored.
func (c Command) WithModuleFile() Command {
	switch file, named := c.Inv.Last("fmodule-output"); {
	case c.OnlyPreprocesses():
	case named:
		c.ModuleFile = cmp.Or(file, c.Stem()+".pcm")
	case c.UsesMapper():
		mapper, errMapper := c.Mapper()
		if info, err := os.Stat(c.source()); cmp.Or(errMapper, err) == nil && info.Mode().IsRegular() {
			source, _ := os.ReadFile(c.source()) // the compiler will say why it cannot be read
			if module := modules.Scan(source, false).Exports; module != "" {
				c.ModuleFile = mapper.File(module)
			}
		}
	}
	return c
}

// scanFile returns the file in which gcc lists the modules that a source provides and needs, or "".
func (c Command) scanFile() string {
	if !c.Inv.Has("fdeps-format") {
		return ""
	}
	file, _ := c.Inv.Last("fdeps-file")
	return cmp.Or(file, c.Stem()+".ddi")
}
