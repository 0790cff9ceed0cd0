package druid

var MostSegments = &mostSegments
