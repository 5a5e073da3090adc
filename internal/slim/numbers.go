package slim

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// maxDuration is more than the CRD accepts, and small enough that two durations can be added.
const maxDuration = 100 * 365 * 24 * time.Hour

// hugeExponent matches a quantity whose exponent the parser would wrap, or take hours over.
var hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3,}\s*$`)

// checkNumbers returns an error for the first number or duration in an unstructured value that does not fit its field in
// the type t. The unstructured converter would wrap such a number, and would not name the field of such a duration.
// The CRD is not enough: it has no schema for a Job's template, and the cluster may have an older one.
func checkNumbers(path string, t reflect.Type, value any) error {
	text, isText := value.(string)
	switch {
	case value == nil:
		return nil
	case t.Kind() == reflect.Pointer:
		return checkNumbers(path, t.Elem(), value)
	case t == reflect.TypeFor[metav1.Duration]():
		if d, err := time.ParseDuration(text); err != nil || d < 0 || d > maxDuration {
			return fmt.Errorf("%s: must be a duration such as 90s or 10m, of at most 100 years", path)
		}
	case t == reflect.TypeFor[resource.Quantity]() && isText && hugeExponent.MatchString(text):
		return fmt.Errorf("%s: its exponent is too large; write a quantity such as 500m or 2Gi", path)
	case t == reflect.TypeFor[intstr.IntOrString](), t.Kind() == reflect.Int32:
		return checkInteger(path, value, math.MaxInt32)
	case t.Kind() == reflect.Int64:
		return checkInteger(path, value, math.MaxInt64)
	default:
		return checkNumbersBelow(path, t, value)
	}
	return nil
}

// checkNumbersBelow checks the entries of a list or a mapping. A value of the wrong type is left for the converter to report.
func checkNumbersBelow(path string, t reflect.Type, value any) error {
	items, _ := value.([]any)
	fields, _ := value.(map[string]any)
	switch t.Kind() {
	case reflect.Slice:
		for i, item := range items {
			if err := checkNumbers(fmt.Sprintf("%s[%d]", path, i), t.Elem(), item); err != nil {
				return err
			}
		}
	case reflect.Map:
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			if err := checkNumbers(path+"."+key, t.Elem(), fields[key]); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for f := range t.Fields() {
			fieldPath, fieldValue := path, value
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" || !f.Anonymous {
				fieldPath, fieldValue = path+"."+name, fields[name]
			}
			if err := checkNumbers(fieldPath, f.Type, fieldValue); err != nil {
				return err
			}
		}
	default:
	}
	return nil
}

func checkInteger(path string, value any, limit int64) error {
	whole, _ := value.(int64)
	// A number that does not fit in 64 bits is decoded as a float.
	float, _ := value.(float64)
	if whole > limit || whole < -limit-1 || math.Abs(float) >= float64(limit)+1 {
		return fmt.Errorf("%s: %v is too large; the limit of its type is %d", path, value, limit)
	}
	return nil
}
