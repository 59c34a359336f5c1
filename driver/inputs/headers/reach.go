package headers

import "slices"

// Reachable returns the files that a pass has read, and those that it might read with other
// macros: what their directives name, whatever the conditions. The nearest come first.
func (t *Tracker) Reachable(p Pass) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.newReplay(p)
	paths := slices.Concat([]string{p.Source}, p.Read)
	seen := map[string]bool{}
	for _, path := range paths {
		seen[path] = true
	}
	most := 2*len(paths) + 100 // a library may reach far more than anyone uses
	for i := 0; i < len(paths) && len(paths) < most; i++ {
		s, err := t.summaryOf(paths[i])
		if err != nil {
			continue // the compiler could not read it either
		}
		for _, inc := range s.includes {
			for _, dir := range slices.Concat(r.places(request{include: inc, from: folderOf(paths[i])})...) {
				if !r.has(dir, inc.name) {
					continue
				}
				if path := dir + "/" + inc.name; !seen[path] {
					seen[path], paths = true, append(paths, path)
				}
				if !inc.next {
					break
				}
			}
		}
	}
	return paths
}
