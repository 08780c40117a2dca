package finding

var latentConflict = entry{
	name:     "Latent conflict",
	headline: always("{actor} still holds {field}, which {other} applies"),
	sentence: always("{field} is {new}, as {other} wants it, but {actor} took the field and still holds it; " +
		"the first release that changes it will be refused."),
	remedy: byCauseOr("Take the field out of the other manager's entry in managedFields. "+
		"Forcing the same value takes nothing back.", CureTakeBack),
}
