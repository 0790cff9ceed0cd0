package delta

import (
	"cmp"
	"encoding/ascii85"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/partita-dev/partita/internal/store/lake"
)

// vector says where a file's deletion vector is.
type vector struct {
	StorageType string `json:"storageType"`
	Text        string `json:"pathOrInlineDv"`
	Offset      int64  `json:"offset"`
	Size        int64  `json:"sizeInBytes"`
	Cardinality int64  `json:"cardinality"`
}

func (v *vector) id() string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v.StorageType, v.Text, "@", v.Offset)
}

func (v *vector) locate(root string) (*lake.Vector, error) {
	const frame, encodedID = 8, 20
	located := &lake.Vector{Offset: v.Offset, Size: v.Size + frame, Count: v.Cardinality}
	if v.Offset < 0 || v.Size < 0 || v.Cardinality < 0 {
		return nil, errors.New("it has a negative offset, size or count")
	}
	switch v.StorageType {
	case "i":
		padded, err := decodeZ85(v.Text)
		located.Inline = padded[:min(v.Size, int64(len(padded)))]
		return located, err
	case "p":
		decoded, err := decodePath(v.Text)
		located.Location = resolve(root, decoded)
		return located, err
	case "u":
		split := max(len(v.Text)-encodedID, 0)
		decoded, err := decodeZ85(v.Text[split:])
		id, notID := uuid.FromBytes(decoded)
		located.Location = root + "/" + path.Join(v.Text[:split], "deletion_vector_"+id.String()+".bin")
		return located, cmp.Or(err, notID)
	}
	return nil, fmt.Errorf("its storage type is %q", v.StorageType)
}

// decodeZ85 reads ZeroMQ's base 85, which is Adobe's with other digits.
func decodeZ85(text string) ([]byte, error) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	adobe := make([]byte, len(text))
	for i := range adobe {
		digit := strings.IndexByte(digits, text[i])
		if digit < 0 {
			return nil, fmt.Errorf("%q is no digit of Z85", text[i])
		}
		adobe[i] = '!' + byte(digit)
	}
	decoded := make([]byte, len(text)+4)
	n, _, err := ascii85.Decode(decoded, adobe, true)
	return decoded[:n], err
}
