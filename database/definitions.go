package database

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/fieldtrail/fieldtrail/analyze"
	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

// definitions caches the schemas that objects have needed.
type definitions struct {
	mutex sync.Mutex
	// byCRD holds nil where there is none.
	byCRD map[model.Object]*analyze.Definition
}

func newDefinitions() *definitions {
	return &definitions{byCRD: map[model.Object]*analyze.Definition{}}
}

// crdOf names the CRD that would define an object.
func crdOf(object model.Object) (crd model.Object, possible bool) {
	return object.Definition(), strings.Contains(object.Group, ".")
}

// definedBy names the collection of all the objects that a CRD defines.
func definedBy(crd model.Object) model.Object {
	resource, group, _ := strings.Cut(crd.Name, ".")
	return model.Object{Cluster: crd.Cluster, Group: group, Resource: resource}
}

// attach gives each custom resource its definition.
func (known *definitions) attach(ctx context.Context, tx *store.Tx, inputs []objectInput) error {
	known.mutex.Lock()
	defer known.mutex.Unlock()
	missing := map[model.Object]bool{}
	for i := range inputs {
		if crd, possible := crdOf(inputs[i].object); possible {
			if _, cached := known.byCRD[crd]; !cached {
				missing[crd] = true
			}
		}
	}
	err := define(ctx, tx, slices.Collect(maps.Keys(missing)), func(crd model.Object, definition *analyze.Definition) {
		known.byCRD[crd] = definition
	})
	for i := range inputs {
		crd, _ := crdOf(inputs[i].object)
		inputs[i].definition = known.byCRD[crd]
	}
	return err
}

// define reads CRDs from all their evidence. It yields nil for one that no body shows.
func define(ctx context.Context, tx *store.Tx, crds []model.Object, yield func(model.Object, *analyze.Definition)) error {
	chunks, err := tx.Chunks(ctx, idsOf(crds))
	if err != nil {
		return err
	}
	// CRDs can be large, so only a few are held at a time.
	for few := range slices.Chunk(crds, 32) {
		var frames []*store.Frame
		for _, crd := range few {
			frames = appendFrames(frames, chunks[crd.ID()])
		}
		if err := tx.Load(ctx, frames); err != nil {
			return err
		}
		for _, crd := range few {
			observations, err := store.Unpack(crd, chunks[crd.ID()], store.Period{})
			if err != nil {
				return err
			}
			delete(chunks, crd.ID())
			yield(crd, analyze.Define(observations))
		}
	}
	return nil
}

// refresh reads the CRDs among pending objects again, and makes pending the objects whose schema has changed.
func (known *definitions) refresh(ctx context.Context, tx *store.Tx, inputs []objectInput) error {
	var crds []model.Object
	for i := range inputs {
		if object := inputs[i].object; object.IsCRD() && object.Name != "" {
			crds = append(crds, object)
		}
	}
	if len(crds) == 0 {
		return nil
	}
	known.mutex.Lock()
	defer known.mutex.Unlock()
	digests, err := tx.DefinitionDigests(ctx, idsOf(crds))
	if err != nil {
		return err
	}
	tx.ForgetDefinitions(ctx, idsOf(crds))
	changed := map[model.Object]store.News{}
	err = define(ctx, tx, crds, func(crd model.Object, definition *analyze.Definition) {
		delete(known.byCRD, crd)
		if definition == nil {
			return
		}
		tx.AddDefinition(crd.ID(), definition.Digest(), definition.Names())
		if from, diverges := definition.DivergesAt(digests[crd.ID()]); diverges {
			changed[definedBy(crd)] = store.News{Earliest: from}
		}
	})
	if err != nil {
		return err
	}
	tx.MarkMembers(ctx, changed)
	return nil
}

func idsOf(objects []model.Object) []int64 {
	ids := make([]int64, len(objects))
	for i, object := range objects {
		ids[i] = object.ID()
	}
	return ids
}
