package finding

var regenerated = entry{
	name:     "Regenerated secret",
	headline: always("{field} is drawn anew at each upgrade"),
	sentence: always("An upgrade by {actor} gave {field} a new value, although the chart and its values had not changed."),
	remedy: regardless("Whatever still holds the earlier value no longer matches it. "+
		"Have the chart read the stored value with `lookup`, or give it one in its values.", CureKeepSecret),
}
