package projections

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"time"
)

// Mail and Mailbox are read and written for nearly every event, so they are
// stored as their fields in order, with no names: less than half the bytes of JSON,
// and a tenth of the time. The store's stamp holds their layout, so a change to
// any of their fields has the store rebuilt.

// packed is a record that is stored that way.
type packed interface{ Mail | Mailbox }

func isTime(t reflect.Type) bool { return t == reflect.TypeFor[time.Time]() }

// layout spells out a type, and panics on one that cannot be packed.
func layout(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String, reflect.Bool, reflect.Int, reflect.Int64, reflect.Uint64:
		return t.Kind().String()
	case reflect.Pointer, reflect.Slice:
		return t.Kind().String() + " " + layout(t.Elem())
	case reflect.Struct:
		if isTime(t) {
			return "time"
		}
		fields := "{"
		for field := range t.Fields() {
			fields += field.Name + " " + layout(field.Type) + ";"
		}
		return fields + "}"
	}
	panic(fmt.Sprintf("a %s cannot be packed", t))
}

func pack[T packed](record *T) []byte {
	return appendValue(make([]byte, 0, 384), reflect.ValueOf(record).Elem())
}

func appendValue(out []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		return append(binary.AppendUvarint(out, uint64(v.Len())), v.String()...)
	case reflect.Int, reflect.Int64:
		return binary.AppendUvarint(out, uint64(v.Int()))
	case reflect.Uint64:
		return binary.AppendUvarint(out, v.Uint())
	case reflect.Bool, reflect.Pointer:
		if v.IsZero() {
			return append(out, 0)
		}
		if out = append(out, 1); v.Kind() == reflect.Pointer {
			return appendValue(out, v.Elem())
		}
	case reflect.Slice:
		out = binary.AppendUvarint(out, uint64(v.Len()))
		for i := range v.Len() {
			out = appendValue(out, v.Index(i))
		}
	case reflect.Struct:
		if isTime(v.Type()) {
			at := v.Addr().Interface().(*time.Time)
			return binary.AppendUvarint(binary.AppendUvarint(out, uint64(at.Unix()-time.Time{}.Unix())), uint64(at.Nanosecond()))
		}
		for i := range v.NumField() {
			out = appendValue(out, v.Field(i))
		}
	}
	return out
}

// unpack trusts its input, which has passed Pebble's checksums and the stamp. Times come back in UTC.
func unpack[T packed](data []byte) (record T) {
	u := unpacker{data: data, text: string(data)}
	u.value(reflect.ValueOf(&record).Elem())
	return record
}

type unpacker struct {
	data []byte
	text string // one copy of data, which all the record's strings share
	at   int
}

func (u *unpacker) number() uint64 {
	n, size := binary.Uvarint(u.data[u.at:])
	u.at += size
	return n
}

func (u *unpacker) value(v reflect.Value) {
	if v.Kind() == reflect.Struct && !isTime(v.Type()) {
		for i := range v.NumField() {
			u.value(v.Field(i))
		}
		return
	}
	n := u.number()
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		*v.Addr().Interface().(*time.Time) = time.Unix(int64(n)+time.Time{}.Unix(), int64(u.number())).UTC()
	case n == 0:
	case kind == reflect.String:
		u.at += int(n)
		v.SetString(u.text[u.at-int(n) : u.at])
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Uint64:
		v.SetUint(n)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		u.value(v.Elem())
	case kind == reflect.Slice:
		v.Grow(int(n))
		v.SetLen(int(n))
		for i := range int(n) {
			u.value(v.Index(i))
		}
	default:
		v.SetInt(int64(n))
	}
}

func loadPacked[T packed](v *View, k key) (record T, found bool) {
	found = v.get(k, func(value []byte) { record = unpack[T](value) })
	return record, found
}
