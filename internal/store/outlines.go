package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/planward/planward/internal/pipeline"
)

// Outline is what can be known of a pipeline without decrypting its definition.
type Outline struct {
	Place
	Name     string
	Disabled bool
	Triggers pipeline.Triggers `db:"-"`
}

func outlineOf(p *Pipeline) Outline {
	def := p.Definition
	return Outline{Place: p.Place, Name: def.Name, Disabled: def.Disabled, Triggers: pipeline.TriggersOf(def)}
}

func (q *Queries) savePipelineColumns(ctx context.Context, p *Pipeline) error {
	o := outlineOf(p)
	triggers, err := json.Marshal(o.Triggers)
	if err != nil {
		return fmt.Errorf("encode the triggers of pipeline %d: %w", p.PipelineID, err)
	}
	return q.exec(ctx, `UPDATE pipelines SET name = $2, disabled = $3, triggers = $4, columns_stale = false WHERE id = $1`,
		p.PipelineID, asText(o.Name), o.Disabled, triggers)
}

// FindOutlines lists the projects' pipelines in the order of their ids. A limit of 0 is none.
func (q *Queries) FindOutlines(ctx context.Context, set ProjectSet, limit int) ([]Outline, error) {
	type row struct {
		Outline
		TriggersJSON []byte
		// StaleDefinition is set where the columns cannot be trusted yet.
		StaleDefinition []byte
	}
	rows, err := all[row](ctx, q, `SELECT `+placeColumns+`, l.name, l.disabled, l.triggers AS triggers_json,
			CASE WHEN l.columns_stale THEN l.sealed_definition END AS stale_definition`+fromPipelines+`
		WHERE `+inProjectSet+` ORDER BY l.id LIMIT nullif($4::bigint, 0)`, set.args(limit)...)
	if err != nil {
		return nil, err
	}
	outlines := make([]Outline, len(rows))
	for i, row := range rows {
		if row.StaleDefinition != nil {
			p := &Pipeline{Place: row.Place, Sealed: row.StaleDefinition}
			err = q.openPipeline(ctx, p)
			row.Outline = outlineOf(p)
		} else {
			err = json.Unmarshal(row.TriggersJSON, &row.Triggers)
		}
		if err != nil {
			return nil, fmt.Errorf("read pipeline %d: %w", row.PipelineID, err)
		}
		outlines[i] = row.Outline
	}
	return outlines, nil
}
