package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/planward/planward/api"
)

type historyPage struct {
	frame
	Address string
	Entries []historyEntry
	Pager   pager
}

type historyEntry struct {
	api.HistoryEntry
	Row   *rowView
	State *stateRow
}

func (s *server) showHistory(r *request) error {
	page := historyPage{frame: s.frame(r, "Resource history"), Address: strings.TrimSpace(r.query("address"))}
	if page.Address == "" {
		if _, err := s.FindProject(r.Context(), r.caller, r.at); err != nil {
			return err
		}
		return r.render(http.StatusOK, "history", page)
	}
	list, err := s.FindHistory(r.Context(), r.caller, r.at, page.Address, api.PageOptions{Page: r.pageNumber("page")})
	if err != nil {
		return err
	}
	page.Pager = r.pager("page", "changes", list.Page)
	for i, change := range list.Changes {
		entry := historyEntry{HistoryEntry: change}
		if change.Resource == nil {
			entry.State = new(newStateRow(*change.StateChange, true))
		} else {
			row := rows{step: pathOf(change.HTMLURL), history: r.URL.Path, prefix: plannedPrefix, results: true}.view(change.Resource)
			if row.ID = fmt.Sprintf("%s-%d", row.ID, i); i == 0 {
				row = row.opened()
			}
			entry.Row = &row
		}
		page.Entries = append(page.Entries, entry)
	}
	return r.render(http.StatusOK, "history", page)
}
