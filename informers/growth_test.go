package informers_test

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// growth is one way to make an object larger: by repeating a list or a map on the way to a field, or by
// lengthening the field's text. The ways are found by reflection, so a new field of Kubernetes or of a fact needs no change here.
type growth struct {
	// path has the names of fields, and item for an item of a list or a map.
	path []string
	// repeated is the index in path of the item that is repeated, or len(path) for the text.
	repeated int
}

const item = "[]"

func (g growth) String() string { return strings.Join(g.path, ".") + " at " + g.place() }

// place names the list, map or text that grows.
func (g growth) place() string { return strings.Join(g.path[:g.repeated], ".") }

// fixedFields are those that the API server sets, or limits to the length that the samples have.
var fixedFields = []string{
	"TypeMeta", "ObjectMeta.Name", "ObjectMeta.Namespace", "ObjectMeta.UID", "ObjectMeta.ResourceVersion", "ObjectMeta.ManagedFields.[].Time",
}

// coveredFields are read as nodeVersion.job is. Trying each of their thousands of fields in a long list of hooks would take minutes.
var coveredFields = []string{"Spec.Hooks.[].Before.Job.Spec", "Spec.Hooks.[].After.Job.Spec"}

// oddValues are for the types that encode themselves. Protobuf can carry a time that RFC 3339 cannot.
var oddValues = map[reflect.Type]reflect.Value{
	reflect.TypeFor[resource.Quantity]():    reflect.ValueOf(resource.MustParse("9Ei")),
	reflect.TypeFor[intstr.IntOrString]():   reflect.ValueOf(intstr.FromString("100%")),
	reflect.TypeFor[metav1.Duration]():      reflect.ValueOf(metav1.Duration{Duration: 1<<63 - 1}),
	reflect.TypeFor[metav1.Time]():          reflect.ValueOf(metav1.NewTime(time.Unix(1<<40, 0))),
	reflect.TypeFor[metav1.MicroTime]():     reflect.ValueOf(metav1.NewMicroTime(time.Unix(-1<<40, 0))),
	reflect.TypeFor[metav1.FieldsV1]():      reflect.ValueOf(*metav1.NewFieldsV1(strings.Repeat(`{"f:spec":`, 50) + "{}" + strings.Repeat("}", 50))),
	reflect.TypeFor[runtime.RawExtension](): reflect.ValueOf(runtime.RawExtension{Raw: []byte("{}")}),
}

// growthsOf returns every growth of every field below path, which has the type t.
func growthsOf(t reflect.Type, path []string) (all []growth) {
	if field := strings.Join(path, "."); slices.Contains(fixedFields, field) || slices.Contains(coveredFields, field) {
		return nil
	}
	_, opaque := oddValues[t]
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return growthsOf(t.Elem(), path)
	case kind == reflect.Slice || kind == reflect.Map:
		return growthsOf(t.Elem(), append(slices.Clip(path), item))
	case kind == reflect.Struct && !opaque:
		for field := range t.Fields() {
			all = append(all, growthsOf(field.Type, append(slices.Clip(path), field.Name))...)
		}
		return all
	}
	for i, step := range path {
		if step == item {
			all = append(all, growth{path, i})
		}
	}
	return append(all, growth{path, len(path)})
}

// filling is how a growth is applied.
type filling struct {
	// count is the number of items to add, or of times to repeat the text.
	count int
	// text is the start of every string and key. A number follows, so that all differ.
	text string
}

func (g growth) apply(object runtime.Object, f filling) { g.set(reflect.ValueOf(object), 0, f, 0) }

// set fills in the path from step on, and nothing else, because the smallest items give the longest lists.
func (g growth) set(v reflect.Value, step int, f filling, number int) {
	if odd, opaque := oddValues[v.Type()]; opaque {
		v.Set(odd)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		g.set(v.Elem(), step, f, number)
	case reflect.Struct:
		g.set(v.FieldByName(g.path[step]), step+1, f, number)
	case reflect.Slice, reflect.Map:
		if step == g.repeated {
			for i := range f.count {
				g.addItem(v, step, f, i)
			}
		} else if v.Kind() == reflect.Slice && v.Len() > 0 {
			g.set(v.Index(0), step+1, f, number)
		} else {
			g.addItem(v, step, f, number)
		}
	case reflect.String:
		if step == g.repeated {
			v.SetString(strings.Repeat(f.word(number), f.count))
		} else {
			v.SetString(f.word(number))
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(1<<(v.Type().Bits()-1) - 1)
	default:
		panic("no rule to fill a " + v.Type().String())
	}
}

func (g growth) addItem(collection reflect.Value, step int, f filling, number int) {
	added := reflect.New(collection.Type().Elem()).Elem()
	// Kubernetes requires distinct names in such lists, and package slim would merge items that have the same.
	if added.Kind() == reflect.Struct {
		if name := added.FieldByName("Name"); name.Kind() == reflect.String {
			name.SetString(f.word(number))
		}
	}
	g.set(added, step+1, f, number)
	if collection.Kind() == reflect.Slice {
		collection.Set(reflect.Append(collection, added))
		return
	}
	if collection.IsNil() {
		collection.Set(reflect.MakeMap(collection.Type()))
	}
	// The slash makes the key of a node's resource count as a device.
	collection.SetMapIndex(reflect.ValueOf("/"+f.word(number)).Convert(collection.Type().Key()), added)
}

func (f filling) word(number int) string { return f.text + strconv.FormatInt(int64(number), 36) }
