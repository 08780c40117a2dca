package database

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/fieldtrail/fieldtrail/internal/model"
	"github.com/fieldtrail/fieldtrail/internal/store"
)

func deploySettingsInForce(ctx context.Context, tx *store.Tx) (all model.AllSettings, err error) {
	text, err := tx.Setting(ctx, store.SettingDeployers)
	if err == nil {
		err = json.Unmarshal([]byte(cmp.Or(text, "{}")), &all)
	}
	return all, err
}

// enforceDeploySettings puts in force the settings that the analysis has found in the controllers' own objects.
// It makes pending the objects of each application whose findings that can change, and reports whether there is one.
func enforceDeploySettings(ctx context.Context, tx *store.Tx) (marked bool, err error) {
	before, err := deploySettingsInForce(ctx, tx)
	if err != nil {
		return false, err
	}
	list, err := tx.DeploySettings(ctx)
	found := model.IndexSettings(list...)
	if err != nil || reflect.DeepEqual(before, found) {
		return false, err
	}
	var applications, rivals []string
	for _, s := range slices.Concat(list, slices.Concat(slices.Collect(maps.Values(before))...)) {
		was, is := before.Of(s.Cluster, s.Unit, s.Application), found.Of(s.Cluster, s.Unit, s.Application)
		if !reflect.DeepEqual(bearingOnFindings(was), bearingOnFindings(is)) {
			applications = append(applications, s.Application.Name)
		}
		if !reflect.DeepEqual(departuresIn(before, s), departuresIn(found, s)) {
			rivals = append(rivals, s.Application.Name)
		}
	}
	text, _ := json.Marshal(found) // plain data always encodes
	tx.Set(ctx, store.SettingDeployers, string(text))
	tx.MarkApplications(ctx, applications)
	shared, err := tx.MarkShared(ctx, rivals)
	return len(applications) > 0 || shared, err
}

// departuresIn keeps what tells that an application has given objects up.
func departuresIn(all model.AllSettings, of model.DeploySettings) (kept []model.DeploySettings) {
	for _, s := range all[of.Application.Name] {
		if len(s.Departures) > 0 || !s.DeletedAt.IsZero() {
			kept = append(kept, model.DeploySettings{Departures: s.Departures, DeletedAt: s.DeletedAt})
		}
	}
	return kept
}

// bearingOnFindings keeps what a forecast depends on. The other settings are read only when a deploy is tried.
func bearingOnFindings(s model.DeploySettings) model.DeploySettings {
	bearing := model.DeploySettings{Replaces: s.Replaces, KeepsClientSideOwner: s.KeepsClientSideOwner}
	if s.RespectsRules {
		bearing.Rules = s.Rules
	}
	return bearing
}
