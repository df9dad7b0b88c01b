package granularity

import "math"

// decadeOf returns one decade of a series of ISO 3 or IEC 60063, or nil if there is none of that name.
// Its scale is the one from which mongod's boundaries get their last digits.
func decadeOf(name string) []float64 {
	switch name {
	case "1-2-5":
		return []float64{10, 20, 50}
	case "R5":
		return []float64{10, 16, 25, 40, 63}
	case "R10":
		return []float64{100, 125, 160, 200, 250, 315, 400, 500, 630, 800}
	case "R20":
		return []float64{
			100, 112, 125, 140, 160, 180, 200, 224, 250, 280, 315, 355, 400, 450, 500, 560, 630, 710, 800, 900,
		}
	case "R40": // mongod lacks 335.
		return []float64{
			100, 106, 112, 118, 125, 132, 140, 150, 160, 170, 180, 190, 200, 212, 224, 236, 250, 265, 280, 300,
			315, 355, 375, 400, 425, 450, 475, 500, 530, 560, 600, 630, 670, 710, 750, 800, 850, 900, 950,
		}
	case "R80": // mongod has only the numbers that R40 lacks.
		return []float64{
			103, 109, 115, 122, 128, 136, 145, 155, 165, 175, 185, 195, 206, 218, 230, 243, 258, 272, 290, 307,
			325, 345, 365, 387, 412, 437, 462, 487, 515, 545, 575, 615, 650, 690, 730, 775, 825, 875, 925, 975,
		}
	case "E6":
		return []float64{10, 15, 22, 33, 47, 68}
	case "E12":
		return []float64{10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82}
	case "E24":
		return []float64{10, 11, 12, 13, 15, 16, 18, 20, 22, 24, 27, 30, 33, 36, 39, 43, 47, 51, 56, 62, 68, 75, 82, 91}
	case "E48":
		return geometric(48)
	case "E96":
		return geometric(96)
	case "E192":
		decade := geometric(192)
		decade[185] = 920 // The standard departs from the formula, which gives 919.
		return decade
	}
	return nil
}

// geometric returns n numbers from 100 that divide a decade into equal ratios, each rounded to three digits.
func geometric(n int) []float64 {
	decade := make([]float64, n)
	for i := range decade {
		decade[i] = math.Round(100 * math.Pow(10, float64(i)/float64(n)))
	}
	return decade
}
