package finding

var comeback = entry{
	name:     "Comeback",
	headline: always("Two manifests of {actor} take turns at {field}"),
	sentence: always("{actor} once more put {field} back to {new}, which its own apply had dropped: " +
		"two manifests share one manager's name."),
	remedy: func(r Row) remedy {
		return remedy{byCauseOr(oneWriter, NoCure)(r).advice, CurePartManagers}
	},
}
