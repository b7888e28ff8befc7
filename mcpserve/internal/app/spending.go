package app

import (
	"openprogram.internal/mcpserve/internal/config"
	"openprogram.internal/runtime/catalogue"
	"openprogram.internal/runtime/ledger"
	"openprogram.internal/runtime/model"
)

// budget is that of the last valid config, so a slip in the file lifts no limit.
// The call or tool call that led to a request has just looked for a newer one.
func (a *App) budget() ledger.Budget { return a.Snapshot().Config.Budget }

// agentPricer gives the owner's price for an agent, or else the catalogue's.
type agentPricer struct {
	spec      *config.Agent
	catalogue *catalogue.Catalogue
}

func (p agentPricer) Price() *model.Price {
	if p.spec.Price != nil {
		return p.spec.Price
	}
	entry, _ := p.catalogue.Find(p.spec.Provider.Name, p.spec.Provider.BaseURL, p.spec.Model.Name)
	return entry.Price
}
